{{template "summary" .}}
{{- if .Narrow}}
--
-- The tables of those columns are rewritten, and can be neither read nor written until all is done.
{{- end}}

-- +goose Up
{{template "timeouts" .}}

{{template "section" (or (and .Keys "GUARDS. They check the schema, and let those who insert mint IDs.") "GUARDS. They change nothing.")}}
-- +goose StatementBegin
DO $$
BEGIN
{{include "citus forbids adopting" .Frame.Locked | indent 4}}

{{include "check references" . | indent 4}}
{{- if .Keys}}

{{include "grant" . | indent 4}}
{{- end}}
END $$;
-- +goose StatementEnd

{{template "unchanged statement" .Frame.States -}}
{{template "section" "MAKING WAY. What is taken away here is restored after the change."}}
{{template "open" .Frame}}
{{- if .Keys}}

-- +goose StatementBegin
DO $$
{{template "check keys" .}}
$$;
-- +goose StatementEnd
{{- end}}

{{template "section" "THE CHANGE."}}
{{- with .DropOld}}
{{.}}
{{- end}}
{{- range .Widened}}
ALTER TABLE {{.Name}}{{range $i, $c := $.NarrowIn .}}{{if $i}},{{end}} ALTER COLUMN {{$c.Name}} TYPE {{$c.WideType}}{{end}};
{{- end}}
{{- with .SetNew}}
{{.}}
{{- end}}

{{template "section" "RESTORING."}}
{{- with .Frame.Create}}
{{.}}
{{- end}}
ANALYZE {{.Changed}};

-- +goose Down
{{template "timeouts" .}}

{{with .DownFrame.States -}}
{{template "section" "GUARDS. They change nothing."}}
{{template "unchanged statement" .}}
{{- end -}}
{{template "section" "MAKING WAY. What is taken away here is restored after the change."}}
{{template "open" .DownFrame}}
{{- if .Narrow}}

-- +goose StatementBegin
DO $$
{{template "check fit" .}}
$$;
-- +goose StatementEnd
{{- end}}

{{template "section" "THE CHANGE, UNDONE."}}
{{- template "narrow" .}}
{{- range .Sequences}}
SELECT {{template "setval" .}}
{{- end}}

{{template "section" "RESTORING."}}
{{- with .DownFrame.Create}}
{{.}}
{{- end}}
ANALYZE {{.Changed}};
