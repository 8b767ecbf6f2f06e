package main

var nextID = []mistake{
	{
		"next_id(): moving the counter from wherever it is", counterSQL,
		[]string{">> 22 = from_ms) IS NOT TRUE", ">> 22 = from_ms) IS NULL"},
		container, "TestNextIDPausedWhileTheClockStepsBack", dupKey,
	},
	{
		"next_id(): moving the counter without its lock", counterSQL,
		[]string{"pg_try_advisory_lock(1885827951, counter::oid::integer)", "true", "pg_advisory_unlock(1885827951, counter::oid::integer)", "true"},
		local, "TestCounterStaysInItsMillisecondWhileItsLockIsHeld", `moved without its lock`,
	},
	{
		"next_id(): issuing from the gap", nextIDSQL,
		[]string{"& (4194304 - {{.CounterSize}})::bigint", "& 0"},
		"./migrations", "TestNextIDIssuesNothingFromTheGap", `in a later millisecond: false`,
	},
	{
		"next_id(): taking a counter that was set back for an idle one", counterSQL,
		[]string{"IF ms >= floor_ms AND ms > clock - 1000 THEN", "IF true THEN"},
		local, "TestCounterThatIsSetBackRepeatsNothing/on_the_clock", dupKey,
	},
	{
		"next_id(): resuming at the floor, and not past the lead", counterSQL,
		[]string{"floor_ms + (floor_ms - now_ms)", "0"},
		local, "TestCounterThatIsSetBackRepeatsNothing/far_ahead,_on_a_new_worker", dupKey,
	},
	{
		"next_id(): retiring by a counter that was set back", cutoverSQL,
		[]string{"PERFORM {{schema}}.counter_top();", ""},
		local, "TestRetirementSeesThroughACounterThatWasSetBack", `before the last ID`,
	},
	{
		"next_id(): the same start of a millisecond in every database", counterSQL,
		[]string{"hashfloat8extended(date_part('epoch', clock_timestamp()), pg_backend_pid())", "hashint8(clock)"},
		local, "TestTwoSpacesStartAMillisecondAtDifferentPlaces", `the same in both`,
	},
	{
		"next_id(): minting in the millisecond where Citus starts a copy of the counter", counterSQL,
		[]string{"IF to_ms % {{.CitusStride}} = 0", "IF false"},
		"./migrations", "TestCopyOfTheCounterRepeatsNothing", `a copy starts in`,
	},
	{
		"next_id(): moving Citus's copy of the counter", counterSQL,
		[]string{"minimum_value > 0", "minimum_value < 0"},
		"./migrations", "TestCopyOfTheCounterRepeatsNothing", `went on to another millisecond`,
	},
}
