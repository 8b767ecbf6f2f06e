package main

var cutOver = []mistake{
	{
		"a lagging subscription overwrites the marks", guardsSQL,
		[]string{"ENABLE ALWAYS TRIGGER", "DISABLE TRIGGER"},
		container, "TestLogicalUpgrade/by_dump", `lowered [1-9]\d* marks`,
	},
	{
		"a stale cut-over revives a database", "db/cutover.go",
		[]string{"err := checkCurrent(source, target); err != nil", "err := checkCurrent(source, target); err != nil && false"},
		"./db", "TestStaleCutoverRevivesNothing", `want invalid configuration with "(does not await|out of date)"`,
	},
	{
		"a cut-over with its URLs swapped", "db/cutover_checks.go",
		[]string{"case otherSpace && target.mayHaveMinted && !source.hasMinted:", "case false:"},
		"./db", "TestSwappedCutoverIsRefused", `with "swapped"`,
	},
	{
		"an upgrade that replicates as the version's row alone", secondFinishSQL,
		[]string{"UPDATE {{schema}}.space SET fence = fence;", ""},
		container, "TestSchemaUpgradeUnderASubscription/publisher_first_from_v0.1", `version 2 without its DDL`,
	},
	{
		"an upgrade that counts as a restart", finishSQL,
		[]string{"WHEN starts_with(", "WHEN false AND starts_with("},
		"./migrations", "TestEveryWayUpgrades/v0.2/Up", `want quick workers and no fence`,
	},
	{
		"trusting the sequence of a subscriber's version table", "internal/migrate/store.go",
		[]string{"SELECT setval(pg_get_serial_sequence(%[2]s, 'id'), max(id))", "SELECT %[2]s"},
		container, "TestSchemaUpgradeUnderASubscription/subscriber_first_from_v0.1", `duplicate key|version`,
	},
	{
		"connecting to a retired host", inspectGo,
		[]string{"case v.retired:", "case v.retired && false:"},
		container, "TestProvidersFollowTheEndpointAfterACutOver", `passed over the retired`,
	},
	{
		"moving the counter by ALTER SEQUENCE", counterSQL,
		[]string{`PERFORM pg_sequence_last_value({{literal (print schema ".counter")}});`, "ALTER SEQUENCE {{schema}}.counter NO CYCLE;"},
		local, "TestFenceMovesTheCounterBehindAnOpenTransaction", `failed behind a transaction`,
	},
	{
		"a status for a retired space", acquireSQL,
		[]string{
			"  PERFORM {{schema}}.begin_grant();",
			"  IF {{schema}}.is_retired() THEN RETURN NEXT {{schema}}.notice('retired'); RETURN; END IF; PERFORM {{schema}}.begin_grant();",
		},
		local, "TestRetiredSpaceAnswersWithAnError", `want the error of a standby`,
	},
	{
		"taking over without a fence", cutoverSQL,
		[]string{"fence = greatest(fence, top, now_ms + horizon_ms + skew_ms)", "fence = fence"},
		container, "TestCutOverToARestoredCopyAndBack", repeat,
	},
	{
		"taking over without moving the counter", cutoverSQL,
		[]string{"PERFORM {{schema}}.advance_counter(coalesce(counter_top, now_ms + s.skew_ms - 1));", ""},
		"./db", "TestCutoverStartsAboveAllThatWasGranted", `next_id\(\) gives`,
	},
}
