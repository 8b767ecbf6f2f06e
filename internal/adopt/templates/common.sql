{{/* Parts that several migrations share. */}}

{{define "notes"}}
{{- if .Notes}}
--
-- Before you apply it:
{{- range .Notes}}
{{item .}}
{{- end}}
{{- end}}
{{- end}}

{{define "timeouts" -}}
SET LOCAL lock_timeout = {{duration .LockTimeout}};
SET LOCAL row_security = off; -- fail rather than overlook rows
{{- end}}

{{/* The rest take a frame. */}}
{{define "open"}}
{{- with .DropViews -}}
-- Views go before the tables are locked, which is the order in which their readers lock.
{{.}}

{{end -}}
LOCK TABLE {{.Locked}} IN ACCESS EXCLUSIVE MODE;
{{- with .Drop}}
{{.}}
{{- end}}
{{- end}}

{{define "close"}}
{{- with .Create}}

-- Restore what stood in the way.
{{.}}
{{- end}}
{{- end}}
