package main

import "slices"

// mistake is a way to get the protocol wrong, and the test that must notice.
type mistake struct {
	name  string
	files string   // a path or a pattern
	edits []string // pairs of old and new text; every occurrence is replaced
	pkg   string
	test  string
	want  string // a regular expression for how the test fails
}

const (
	// A function's mistake goes into the last migration that defines it.
	leaseSQL        = "migrations/sql/00001/00001_lease.sql"
	removeSQL       = "migrations/sql/00001/00001_remove.sql"
	secondFinishSQL = "migrations/sql/00002/00002_finish.sql"
	acquireSQL      = "migrations/sql/00003/00003_acquire.sql"
	citusSQL        = "migrations/sql/00003/00003_citus.sql"
	counterSQL      = "migrations/sql/00003/00003_counter.sql"
	cutoverSQL      = "migrations/sql/00003/00003_cutover.sql"
	finishSQL       = "migrations/sql/00003/00003_finish.sql"
	grantSQL        = "migrations/sql/00003/00003_grant.sql"
	guardsSQL       = "migrations/sql/00003/00003_guards.sql"
	horizonSQL      = "migrations/sql/00003/00003_horizon.sql"
	nextIDSQL       = "migrations/sql/00003/00003_next_id.sql"
	operateSQL      = "migrations/sql/00003/00003_operate.sql"
	rightsSQL       = "migrations/sql/00003/00003_rights.sql"
	shortSQL        = "migrations/sql/00003/00003_short.sql"
	inspectGo       = "internal/leasedb/inspect.go"
	storeGo         = "internal/leasedb/store.go"
	sessionGo       = "internal/leasedb/session.go"
	dialGo          = "internal/leasedb/dial.go"

	local     = "./internal/test/faults/protocol"
	store     = "./internal/leasedb"
	container = "./internal/test/faults"

	overlap = `the grant .* starts \d+ ms before`
	repeat  = `\d+ violations among \d+ IDs`
	dupKey  = `duplicate key|went back`
)

var mistakes = slices.Concat(leasing, quickWorkers, cutOver, neighbours, horizon, nextID)

var leasing = []mistake{
	{
		"no fence", grantSQL,
		[]string{"fence = greatest(fence, now_ms + greatest(horizon_ms, {{schema}}.fence_horizon()) + skew_ms)", "fence = fence"},
		container, "TestTwoFailoversThatLoseCommits", repeat,
	},
	{
		"fencing claims only", grantSQL,
		[]string{"CASE WHEN quick THEN s.quick_fence", "CASE WHEN claimant IS NULL THEN 0 WHEN quick THEN s.quick_fence"},
		local, "TestFenceCoversRenewals", overlap,
	},
	{
		"granting a full horizon past the fence", grantSQL,
		[]string{":= now_ms + CASE WHEN quick", ":= greatest(now_ms, s.fence) + CASE WHEN quick"},
		local, "TestSecondFenceCoversTheGrantsAfterTheFirst", overlap,
	},
	{
		"assigning now + horizon after the clock stepped back", grantSQL,
		[]string{"IF hi <= lo THEN", "IF hi <= lo AND claimant IS NOT NULL THEN"},
		local, "TestMarkSurvivesAClockStepBack", `lowered the mark by \d{7} ms`,
	},
	{
		"no floor", shortSQL,
		[]string{"greatest(floor, last_used[", "greatest(0, last_used["},
		local, "TestIdleHolderLeavesTheMarkAtItsFloor", overlap,
	},
	{
		"one token for all of a process's claims", grantSQL,
		[]string{"w.holder := gen_random_uuid()", "w.holder := md5(claimant)::uuid"},
		local, "TestLateReleaseMissesTheNextClaim", `is held`,
	},
	{
		"claiming in a transaction that rolls back", sessionGo,
		[]string{`batch.Queue("COMMIT")`, `batch.Queue("ROLLBACK")`},
		local, "TestClaimOutlivesTheCallersTransaction", `while a provider mints`,
	},
	{
		"trusting rows that came before a failed commit", storeGo,
		[]string{"if err != nil {\n\t\treturn lease.Reply{}, err", "if err != nil && len(answers) == 0 {\n\t\treturn lease.Reply{}, err"},
		local, "TestRowsOfAFailedCommitAreNoGrant", `want only the commit's error`,
	},
	{
		"leaving synchronous_commit off", leaseSQL,
		[]string{"PERFORM set_config('synchronous_commit', 'on', true);", "NULL;"},
		container, "TestCrashWithAsynchronousCommits", repeat,
	},
	{
		"synchronous_commit in a SET clause", acquireSQL,
		[]string{"SECURITY DEFINER SET", "SECURITY DEFINER SET synchronous_commit = on SET"},
		local, "TestGrantsCommitSynchronously", `committed at the level "off"`,
	},
	{
		"weakening synchronous_commit", leaseSQL,
		[]string{"IF current_setting('synchronous_commit') = 'off' THEN", "IF true THEN"},
		local, "TestGrantsCommitSynchronously", `want "remote_apply"`,
	},
	{
		"trusting a commit whose wait for a synchronous standby was cancelled", sessionGo,
		[]string{"err = errSlow", "err = nil", "err = errNoStandby", "err = nil"},
		container, "TestTimeOutDuringSynchronousReplication", `taken for granted`,
	},
	{
		"reading the incarnation before the lock", acquireSQL,
		[]string{
			"  PERFORM {{schema}}.fence_new_incarnation(now_ms);\n", "",
			"  PERFORM {{schema}}.begin_grant();", "  PERFORM {{schema}}.fence_new_incarnation({{schema}}.now_ms());\n  PERFORM {{schema}}.begin_grant();",
		},
		local, "TestIncarnationIsReadUnderTheLock", overlap,
	},
	{
		"an incarnation that misses a restore", grantSQL,
		[]string{`pg_relation_filenode({{literal (print schema ".worker")}}::regclass)`, "0", "SELECT xmin FROM", "SELECT 0 FROM"},
		container, "TestDumpAndRestore", repeat,
	},
	{
		"an error for wait", grantSQL,
		[]string{"RETURN ('wait'::text, w.worker, NULL::uuid, lo, hi);", "RAISE 'wait';"},
		local, "TestWaitCommitsTheFence", `ERROR: wait`,
	},
	{
		"the role's default isolation", sessionGo,
		[]string{"BEGIN ISOLATION LEVEL READ COMMITTED", "BEGIN"},
		local, "TestClaimsUnderASerializableDefault", `\d of 8 claims`,
	},
	{
		"prepared statements behind PgBouncer before 1.24", dialGo,
		[]string{"pgx.QueryExecModeExec", "pgx.QueryExecModeCacheStatement"},
		local, "TestCallsKeepNoSessionState", `prepared statement`,
	},
	{
		"needing a connection of the caller's pool", "idprovider/provider.go",
		[]string{"return start(ctx, pool.Config(), cfg)", `borrower := pool.Config()
			borrower.AfterConnect = func(ctx context.Context, _ *pgx.Conn) error { return pool.Ping(ctx) }
			return start(ctx, borrower, cfg)`, `"github.com/jackc/pgx/v5/pgxpool"`, `"github.com/jackc/pgx/v5"; "github.com/jackc/pgx/v5/pgxpool"`},
		container, "TestExhaustedPool", `no start beside an exhausted pool`,
	},
	{
		"connecting to a standby", inspectGo,
		[]string{"case v.readOnly:", "case v.readOnly && false:"},
		container, "TestFailoverWithAMultiHostURL", `passed over the standby`,
	},
	{
		"Down waits for the holders and the fence only", removeSQL,
		[]string{"(SELECT max(reserved_until) FROM {{schema}}.worker)", "(SELECT max(reserved_until) FROM {{schema}}.worker WHERE holder IS NOT NULL)"},
		local, "TestDownWaitsOutTheMarks", `before its last ID's time`,
	},
	{
		"growers that do not take turns", acquireSQL,
		[]string{"PERFORM FROM {{schema}}.space FOR UPDATE;", "NULL;"},
		local, "TestGrowersLeaveHalfFree", `0 of 8 workers are free`,
	},
	{
		"believing a clock that is a year ahead", acquireSQL,
		[]string{"WHEN now_ms > not_after THEN", "WHEN false THEN"},
		container, "TestClockJumpsAYearAhead", `was granted a range`,
	},
	{
		"claim_idle() under a fence", shortSQL,
		[]string{" AND s.fence < ms", ""},
		store, "TestClaimIdleGrantsOnlyInThePlainestCase", `1 grants`,
	},
	{
		"claim_idle() while a fence is due", shortSQL,
		[]string{"s.incarnation = {{schema}}.incarnation()", "true"},
		store, "TestClaimIdleGrantsOnlyInThePlainestCase", `1 grants`,
	},
	{
		"claim_idle() below the mark", shortSQL,
		[]string{"w.reserved_until < ms AND ", ""},
		store, "TestClaimIdleGrantsOnlyInThePlainestCase", `1 grants`,
	},
	{
		"staying on a primary that cannot commit", "internal/leasedb/conn.go",
		[]string{"s.stuck = append(s.stuck, c.address)", "_ = c.address"},
		store, "TestProviderLeavesAPrimaryThatCannotCommit", `does not renew`,
	},
}
