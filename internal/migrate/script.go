package migrate

import (
	"fmt"
	"strings"
)

// Script returns the whole set as SQL for another tool to run. It keeps the
// version table as Up and Down would.
func (s Set[T]) Script() (up, down string, err error) {
	r, err := s.render()
	if err != nil {
		return "", "", err
	}
	parts := []string{execute(r.beforeScript, s.frame("enter", "expectCoordinator", "keepLocal", "create", "expectEmpty"))}
	for _, st := range r.steps {
		parts = append(parts, execute(r.up(st)))
	}
	up = block(append(parts, s.finish(r))...)
	down = block(execute(s.frame("enter", "keepLocal", "expectKnown"), r.down(s.latest()), s.frame("propagate", "tidy", "leave")))
	return up, down, nil
}

// UpgradeScript returns the migrations after version from as SQL for another tool
// to run. It passes over those that are applied already.
func (s Set[T]) UpgradeScript(from int64) (string, error) {
	r, err := s.render()
	if err != nil {
		return "", err
	}
	parts := []string{
		execute(r.beforeScript, s.frame("enter", "expectCoordinator", "keepLocal", "expectInstalled"), r.beforeUpgradeScript),
		"version := " + s.version() + ";\n",
		fmt.Sprintf("IF version < %[1]d THEN\n  RAISE 'this migration upgrades from version %[1]d, and the schema is at %%', version;\nEND IF;\n", from),
	}
	for _, st := range r.steps[from:] {
		parts = append(parts, fmt.Sprintf("IF version < %d THEN\n%sEND IF;\n", st.Version, execute(st.Up)))
	}
	return block(append(parts, s.finish(r))...), nil
}

func (s Set[T]) finish(r rendered) string {
	return execute(recordSQL(s.table(), s.latest()), r.afterScript, s.frame("propagate", "leave"))
}

// execute returns the PL/pgSQL statement that runs some SQL.
func execute(sql ...string) string {
	var text strings.Builder
	for _, part := range sql {
		if part = strings.TrimSpace(part); part != "" {
			text.WriteString("\n" + part + "\n")
		}
	}
	return "EXECUTE $pgsnow_sql$" + text.String() + "$pgsnow_sql$;\n"
}

// block makes one statement of a script. That is all or nothing under any tool, and
// tools that read a schema from its migrations, such as sqlc, do not look inside.
func block(statements ...string) string {
	return `DO $pgsnow_script$
DECLARE
  version bigint;
  detail  text;
  hint    text;
BEGIN
` + strings.Join(statements, "\n") + `
EXCEPTION WHEN OTHERS THEN -- raise it again without its context, which quotes the whole script
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
  RAISE '%', concat_ws('. ', SQLERRM, nullif(detail, ''), nullif(hint, '')) USING ERRCODE = SQLSTATE;
END $pgsnow_script$;
`
}
