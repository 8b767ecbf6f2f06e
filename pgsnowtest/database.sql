{{/* The statements that make and remove a test's database. The data is a database. */}}

{{define "roles"}}ARRAY[{{range $i, $role := .Roles}}{{if $i}}, {{end}}{{literal $role}}{{end}}]::text[]{{end}}

{{/* The comment by which any process knows a role as this package's. */}}
{{define "mark"}}'Made by pgsnowtest, which removes it when no test needs it.'{{end}}

{{define "write CREATE DATABASE"}}
SELECT 'CREATE DATABASE {{.Name}}{{with .Source}} TEMPLATE {{.}}{{end}}' || CASE
    -- Copying files is much cheaper than logging every block, while checkpoints need no fsync.
    WHEN current_setting('fsync') = 'off' AND current_setting('server_version_num')::int >= 150000 THEN ' STRATEGY file_copy'
    ELSE ''
END
{{end}}

{{define "create roles"}}
DO $pgsnow$
DECLARE
    role text;
BEGIN
    FOREACH role IN ARRAY {{template "roles" .}} LOOP
        IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = role) THEN
            EXECUTE format('CREATE ROLE %I', role);
            EXECUTE format('COMMENT ON ROLE %I IS %L', role, {{template "mark"}});
        END IF;
        -- With this, no other test can drop the role while the database exists.
        EXECUTE format('GRANT CONNECT ON DATABASE {{.Name}} TO %I', role);
    END LOOP;
END $pgsnow$
{{end}}

{{/* Gives target the setting in pair. FROM CURRENT keeps a list, such as search_path, a list. */}}
{{define "copy setting"}}
        DECLARE
            name  CONSTANT text := split_part(pair, '=', 1);
            saved CONSTANT text := current_setting(name, true);
        BEGIN
            PERFORM set_config(name, substr(pair, length(name) + 2), true);
            EXECUTE format('ALTER %s SET %I FROM CURRENT', target, name);
            PERFORM set_config(name, saved, true);
        END;
{{- end}}

{{/* CREATE DATABASE copies what is in a template, but not what was granted or set on it. */}}
{{define "copy rights and settings"}}
DO $pgsnow$
DECLARE
    source CONSTANT oid := (SELECT oid FROM pg_database WHERE datname = '{{.Source}}');
    item   record;
    target text;
    pair   text;
BEGIN
    REVOKE ALL ON DATABASE {{.Name}} FROM PUBLIC;
    FOR item IN
        SELECT a.* FROM pg_database AS d, aclexplode(coalesce(d.datacl, acldefault('d', d.datdba))) AS a WHERE d.oid = source
    LOOP
        EXECUTE format('GRANT %s ON DATABASE {{.Name}} TO %s %s', item.privilege_type,
            CASE item.grantee WHEN 0 THEN 'PUBLIC' ELSE item.grantee::regrole::text END,
            CASE WHEN item.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;

    FOR target, pair IN
        SELECT CASE setrole WHEN 0 THEN '' ELSE format('ROLE %s IN ', setrole::regrole) END || 'DATABASE {{.Name}}', unnest(setconfig)
        FROM pg_db_role_setting WHERE setdatabase = source
    LOOP
{{- template "copy setting"}}
    END LOOP;
END $pgsnow$
{{end}}

{{define "create login"}}
DO $pgsnow$
DECLARE
    app    CONSTANT oid := (SELECT oid FROM pg_roles WHERE rolname = {{literal .Role}});
    target CONSTANT text := 'ROLE {{.Name}}';
    pair   text;
BEGIN
    IF (SELECT rolsuper FROM pg_roles WHERE oid = app) THEN
        RAISE 'role % is a superuser, whom no grant or policy binds: name an ordinary role', app::regrole;
    END IF;
    -- As a member of the login role, the owner may end its sessions when it drops the database.
    CREATE ROLE {{.Name}} LOGIN PASSWORD '{{.Password}}' IN ROLE {{ident .Role}} ROLE CURRENT_USER;
    ALTER ROLE {{.Name}} SET role = {{literal .Role}};

    -- A role's own settings apply only where it logs in itself.
    FOR pair IN
        SELECT unnest(setconfig) FROM pg_db_role_setting
        WHERE setrole = app AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = '{{.Name}}'))
        ORDER BY setdatabase
    LOOP
{{- template "copy setting"}}
    END LOOP;
END $pgsnow$
{{end}}

{{define "reset fences"}}
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
DO $pgsnow$
DECLARE
    space name;
BEGIN
    FOR space IN SELECT schemaname FROM pg_tables WHERE tablename = 'pgsnow_version' LOOP
        EXECUTE format('SELECT %I.reset_fence()', space);
    END LOOP;
END $pgsnow$
{{end}}

{{/* A database that has a session can be neither copied nor dropped. */}}
{{define "close to sessions"}}
DO $pgsnow$
BEGIN
    -- A limit of -2 marks a database whose drop was interrupted.
    IF EXISTS (SELECT FROM pg_database WHERE datname = '{{.Name}}' AND datallowconn AND datconnlimit <> -2) THEN
        ALTER DATABASE {{.Name}} ALLOW_CONNECTIONS false;
    END IF;
END $pgsnow$
{{end}}

{{/* Ends every session in the database that this user may end, and waits until those have gone. */}}
{{define "end sessions"}}
DO $pgsnow$
DECLARE
    deadline CONSTANT timestamptz := clock_timestamp() + interval '1 minute';
    session  integer;
    ending   boolean;
BEGIN
    LOOP
        ending := false;
        PERFORM pg_stat_clear_snapshot();
        FOR session IN SELECT pid FROM pg_stat_activity WHERE datname = '{{.Name}}' LOOP
            BEGIN
                ending := pg_terminate_backend(session) OR ending;
            EXCEPTION WHEN insufficient_privilege THEN
                NULL; -- autovacuum, which CREATE DATABASE and DROP DATABASE end by themselves
            END;
        END LOOP;
        EXIT WHEN NOT ending OR clock_timestamp() > deadline;
        PERFORM pg_sleep(0.005);
    END LOOP;
END $pgsnow$
{{end}}

{{/* WITH (FORCE) would fail while autovacuum is in the database, unless the user is a superuser. */}}
{{define "drop database"}}DROP DATABASE IF EXISTS {{.Name}}{{end}}

{{define "drop roles"}}
DO $pgsnow$
DECLARE
    role text;
BEGIN
    -- Two tests that drop related roles can deadlock, so they take turns. The lock holds only
    -- among those whose server URL names one database. The others collide, and try again.
    PERFORM pg_advisory_xact_lock(hashtext('pgsnowtest roles'));
    FOR attempts_left IN REVERSE 50..0 LOOP
        BEGIN
            DROP ROLE IF EXISTS {{.Name}};
            FOR role IN
                SELECT rolname FROM pg_roles
                WHERE rolname = ANY ({{template "roles" .}}) AND shobj_description(oid, 'pg_authid') = {{template "mark"}}
                ORDER BY rolname COLLATE "C"
            LOOP
                BEGIN
                    EXECUTE format('DROP ROLE %I', role);
                EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN
                    NULL; -- another test needs it, or another user's test made it, and will remove it
                END;
            END LOOP;
            RETURN;
        EXCEPTION WHEN deadlock_detected OR undefined_object OR internal_error THEN
            IF attempts_left = 0 THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END $pgsnow$
{{end}}
