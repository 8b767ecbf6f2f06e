package main

var quickWorkers = []mistake{
	{
		"no fence for the quick workers", grantSQL,
		[]string{"greatest(quick_fence, now_ms + {{.QuickMillis}} + skew_ms)", "quick_fence"},
		local, "TestQuickFenceCoversALostQuickGrant", overlap,
	},
	{
		"a full horizon on a quick worker", grantSQL,
		[]string{"CASE WHEN quick THEN {{.QuickMillis}} ELSE s.horizon_ms END", "s.horizon_ms"},
		local, "TestQuickFenceCoversALostQuickGrant", overlap,
	},
	{
		"an operator's fence that is short for quick workers", operateSQL,
		[]string{"greatest(quick_fence, now_ms + horizon_ms + skew_ms)", "greatest(quick_fence, now_ms + {{.QuickMillis}} + skew_ms)"},
		local, "TestOperatorsFenceCoversALongGrantOnAQuickWorker", overlap,
	},
	{
		"lifting the quick workers' marks in place of a fence", secondFinishSQL,
		[]string{"UPDATE {{schema}}.space SET fence = fence;", `
			UPDATE {{schema}}.worker SET reserved_until = greatest(reserved_until, quick_fence) FROM {{schema}}.space WHERE worker % 4 = 3;
			UPDATE {{schema}}.space SET quick_fence = 0 * quick_fence;`},
		local, "TestLateReleaseLeavesTheQuickFenceStanding", overlap,
	},
	{
		"a narrower range ends the quick workers", operateSQL,
		[]string{"SET first_worker = first,", "SET quick_fence = CASE WHEN last - first >= 16 THEN quick_fence END, first_worker = first,"},
		local, "TestQuickWorkerStaysQuickInANarrowerRange", overlap,
	},
	{
		"a refused Down that has gone back a version", "internal/migrate/render.go",
		[]string{`script = st.Down + "\n" + script`, `script = st.Down + "\nCOMMIT; BEGIN;\n" + script`},
		"./migrations", "TestDownRefusesWhileAnIDCouldRepeat/a_holder", `at version \d|does not exist`,
	},
	{
		"an upgrade that fences first", secondFinishSQL,
		[]string{"SELECT {{schema}}.start_quick_workers(", "SELECT {{schema}}.fence_new_incarnation({{schema}}.now_ms()); SELECT {{schema}}.start_quick_workers("},
		local, "TestUpgradeLeavesARestoredCopysFenceForLater", overlap,
	},
	{
		"leaving v0.1 on a quick worker", acquireSQL,
		[]string{"IF {{schema}}.is_quick(w.worker, s.quick_fence) AND", "IF false AND"},
		local, "TestReleasedLibraryIsMovedOffAQuickWorker", `left it on worker 3`,
	},
	{
		"a holder extends its own live range past the fence", grantSQL,
		[]string{"CASE WHEN quick THEN s.quick_fence", "CASE WHEN claimant IS NULL AND w.reserved_until >= now_ms THEN 0 WHEN quick THEN s.quick_fence"},
		local, "TestFenceCoversRenewals", overlap,
	},
	{
		"counting the fence from the server's start", grantSQL,
		[]string{"greatest(fence, now_ms + ", "greatest(fence, (extract(epoch FROM pg_postmaster_start_time()) * 1000)::bigint + "},
		local, "TestFenceCoversRenewals", overlap,
	},
	{
		"taking a clean restart for no loss", "migrations/sql/*/*.sql", // in every version, or the upgrade leaves a fence due
		[]string{"(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint", "0"},
		container, "TestColdSnapshotRestoredTwice", repeat,
	},
}
