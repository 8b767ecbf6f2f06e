package doctor

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed commit.sql
var commitSQL string

// stuckAfter is how long a commit may wait for a standby before it counts as stuck.
const stuckAfter = 3 * time.Second

// replication is the row of commit.sql.
type replication struct {
	Setting   string   // synchronous_standby_names
	Local     bool     // this role's commits wait for no standby
	Connected []string // the standbys' names
	Waiting   []string // the commits that wait for them now
}

// commit finds a primary whose commits wait for a synchronous standby in vain. A commit of its
// own would be the surest test, but doctor writes nothing.
func (e *exam) commit(ctx context.Context) ([]Finding, error) {
	if e.host.standby {
		return skipped("the server is a standby"), nil
	}
	rows, err := query(ctx, e.pool, pgx.RowToStructByPos[replication], commitSQL)
	if err != nil {
		return nil, err
	}
	const advice = "If a standby was promoted in this server's place, stop this server. Otherwise bring its standby back. " +
		"Do not turn synchronous replication off until you are sure that no other server is a primary, or both will grant."
	r := rows[0]
	switch needed, present := r.quorum(); {
	case needed == 0:
		return ok("commits wait for no standby; a synchronous one would keep a second primary from granting"), nil
	case r.Local:
		return ok("this role's commits wait for no standby, since its synchronous_commit is local; with 'on', a second primary could not grant"), nil
	case present < needed:
		return problem(fmt.Sprintf("the primary cannot commit: synchronous_standby_names is '%s', which needs %d, and %d are connected",
			r.Setting, needed, present), advice), nil
	}
	stuck, err := e.stillWaiting(ctx, r.Waiting)
	if stuck {
		return problem(fmt.Sprintf("the primary cannot commit: a commit has waited over %s for a synchronous standby", stuckAfter), advice), nil
	}
	return ok("commits wait for a synchronous standby, which is connected"), err
}

// stillWaiting reports whether one of the commits that were waiting goes on doing so.
func (e *exam) stillWaiting(ctx context.Context, waiting []string) (bool, error) {
	for deadline := time.Now().Add(stuckAfter); len(waiting) > 0 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		rows, err := query(ctx, e.pool, pgx.RowToStructByPos[replication], commitSQL)
		if err != nil {
			return false, err
		}
		waiting = slices.DeleteFunc(waiting, func(commit string) bool { return !slices.Contains(rows[0].Waiting, commit) })
	}
	return len(waiting) > 0, nil
}

var (
	// standbyList matches "ANY 2 (a, b, c)", "FIRST 2 (a, b, c)" and "2 (a, b, c)". A bare list needs one standby.
	standbyList = regexp.MustCompile(`(?is)^\s*(?:any|first)?\s*(\d+)\s*\((.*)\)\s*$`)
	standbyName = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,]+`)
)

// quorum returns how many standbys a commit waits for, and how many that could answer are connected.
func (r replication) quorum() (needed, present int) {
	list, needed := r.Setting, 1
	if m := standbyList.FindStringSubmatch(list); m != nil {
		needed, _ = strconv.Atoi(m[1]) // the server has checked it
		list = m[2]
	}
	names := standbyName.FindAllString(list, -1)
	for _, standby := range r.Connected {
		quoted := `"` + strings.ReplaceAll(standby, `"`, `""`) + `"`
		if slices.ContainsFunc(names, func(name string) bool {
			return name == "*" || name == `"*"` || strings.EqualFold(name, standby) || strings.EqualFold(name, quoted)
		}) {
			present++
		}
	}
	if len(names) == 0 {
		return 0, 0
	}
	return needed, present
}
