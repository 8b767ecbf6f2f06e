package main

var horizon = []mistake{
	{
		"longer grants before the standbys have the longer fences", "db/horizon.go",
		[]string{"> 0:\n\t\treturn \"\", pg.Unavailable", "< 0:\n\t\treturn \"\", pg.Unavailable"},
		container, "TestSetHorizonWaitsForAStandbyThatIsBehind", `although a standby lacks`,
	},
	{
		"a fence that goes by the length of the grants", grantSQL,
		[]string{"greatest(horizon_ms, {{schema}}.fence_horizon())", "horizon_ms"},
		local, "TestFenceCoversLongGrantsWhoseHorizonWasLost", overlap,
	},
	{
		"a fence that leaves the raise pending", grantSQL,
		[]string{"horizon_ms = greatest(horizon_ms, {{schema}}.fence_horizon()),", ""},
		local, "TestFenceCoversLongGrantsWhoseHorizonWasLost", `minting stalls`,
	},
	{
		"longer grants after a failover lost the longer fences", horizonSQL,
		[]string{"IF (length_ms <= {{schema}}.fence_horizon()) IS NOT TRUE THEN", "IF false THEN"},
		local, "TestGrantsStayShortUntilTheSecondStep", `without the first`,
	},
	{
		"initialize() brings the installed horizon back", operateSQL,
		[]string{"{{schema}}.fence_horizon(), {{.Skew", "{{.Horizon.Milliseconds}}, {{.Skew"},
		local, "TestRaisedHorizonStays", overlap + `|is granted`,
	},
	{
		"a replayed row lowers the horizon", guardsSQL,
		[]string{"NEW.horizon_ms := greatest(NEW.horizon_ms, OLD.horizon_ms);", ""},
		local, "TestOldSpaceRowLowersNeitherFenceNorHorizon", `an UPDATE lowered`,
	},
}
