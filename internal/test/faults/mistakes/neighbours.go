package main

// neighbours are the mistakes that show only beside another tool, or another database.
var neighbours = []mistake{
	{
		"an incarnation that misses a renamed database", grantSQL,
		[]string{"d.xmin", "0"},
		container, "TestCopyIsSwappedInByRenameAndBack", repeat,
	},
	{
		"an incarnation that misses a renamed schema", grantSQL,
		[]string{"SELECT xmin FROM", "SELECT 0 FROM"},
		local, "TestSchemaThatWasRenamedAwayAndBackIsFenced", overlap,
	},
	{
		"a grant that goes on after a renaming", acquireSQL,
		[]string{"IF {{schema}}.incarnation() <> began THEN", "IF false THEN"},
		local, "TestGrantThatOverlapsARenamingIsRefused", `went on after the renaming`,
	},
	{
		"a running next_id() that misses a renaming", counterSQL,
		[]string{"pg_relation_is_updatable('pg_transform',", "pg_relation_is_updatable(counter,"},
		local, "TestRunningStatementGoesOverToACopyThatIsSwappedIn", `after the swap`,
	},
	{
		"a role that takes the counter's lock and may not move it", counterSQL,
		[]string{"NOT has_sequence_privilege(counter, 'UPDATE')", "false"},
		local, "TestRoleThatMayNotMoveTheCounterKeepsNoLock", `kept the lock`,
	},
	{
		"waiting for the sequence with the counter's lock in hand", counterSQL,
		[]string{"bigint := pg_sequence_last_value(counter);", "bigint := 0;"},
		local, "TestCancelWhileTheSequenceIsHeldLeavesNoLock", `kept the lock`,
	},
	{
		"trusting rows that came while the guards were off", guardsSQL,
		[]string{"UPDATE {{schema}}.space SET incarnation = 'restored';", ""},
		local, "TestFenceCoversOldRowsThatPassedTheGuards", overlap,
	},
	{
		"widening the range of a database that has restarted", "db/cutover_checks.go",
		[]string{"case target.mayHaveMinted && (", "case ownUse && target.mayHaveMinted && ("},
		"./db", "TestSwappedCutoverIsRefused", `not swapped`,
	},
	{
		"our own GRANT spends a fence that is due", rightsSQL,
		[]string{" WHERE incarnation = was", ""},
		local, "TestWhatCountsAsARestart", `spent a fence`,
	},
	{
		"guarding the marks against subscriptions only", guardsSQL,
		[]string{"ENABLE ALWAYS TRIGGER", "ENABLE REPLICA TRIGGER"},
		local, "TestOldRowsFromAnyWriterLowerNothing", overlap,
	},
	{
		"leaving the guards off for the rest of the transaction", grantSQL,
		[]string{"'pgsnow.own_write', 'off'", "'pgsnow.own_write', 'on'"},
		local, "TestOldRowsFromAnyWriterLowerNothing", overlap,
	},
	{
		"trusting the incarnation of a row that was put back", guardsSQL,
		[]string{"NEW.incarnation := 'restored';", ""},
		local, "TestOldSpaceRowLowersNeitherFenceNorHorizon", `DELETE and INSERT lowered`,
	},
	{
		"picking a worker whose holder has just lapsed", acquireSQL,
		[]string{"RETURN w.holder IS NOT NULL AND", "RETURN false AND"},
		local, "TestClaimsAvoidWorkersWhoseHolderHasJustLapsed", `was picked before`,
	},
	{
		"a reset that undoes fence --until", operateSQL,
		[]string{"greatest(now_ms - 1, fenced_until)", "now_ms - 1"},
		container, "TestRestoreToBeforeAFastClock", repeat,
	},
	{
		"leasing the worker of a Citus node", citusSQL,
		[]string{"AND worker <> ALL ({{schema}}.node_workers()); -- C1", ";"},
		"./migrations", "TestWorkerOfANodeStaysOutOfUse", `a provider got the workers`,
	},
	{
		"letting Citus pass our DDL on", citusSQL,
		[]string{"on_all_nodes::text", "'on'"},
		"./migrations", "TestDDLIsKeptFromCitus", `citus_test.go`,
	},
}
