{{/* Each takes tables. The catalog that it reads exists only beside Citus, so the query stands under an IF. */}}

{{define "citus tables" -}}
DECLARE
    managed text;
BEGIN
    IF to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
        SELECT min(logicalrelid::text) INTO managed FROM pg_catalog.pg_dist_partition WHERE logicalrelid = ANY (ARRAY[
{{- range $i, $t := .}}{{if $i}},{{end}}
            {{literal .Name}}
{{- end}}
        ]::regclass[]);
    END IF;
{{- end}}

{{define "citus forbids adopting" -}}
-- Citus would not carry this change to its shards.
{{template "citus tables" .}}
    IF managed IS NOT NULL THEN
        RAISE 'Citus manages the table %, so pgsnow cannot change it. Undistribute it, apply this file, and distribute it again', managed
            USING ERRCODE = 'feature_not_supported';
    END IF;
END;
{{- end}}

{{define "citus forbids partitioning" -}}
{{template "citus tables" .}}
    IF managed IS NOT NULL THEN
        RAISE 'Citus manages the table %. Partition a table before you distribute it', managed USING ERRCODE = 'feature_not_supported';
    END IF;
END;
{{- end}}
