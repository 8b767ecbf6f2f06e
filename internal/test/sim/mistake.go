package sim

// mistake is a known way to get the store wrong. Tests put each back, to show
// that the simulation would notice.
type mistake uint8

const (
	noMistake mistake = iota
	fenceClaimsOnly
	horizonPastFence
	assignWhenEmpty
	noFloor
	tokenPerProcess
	trustUncommitted
	asynchronousCommit
	noFence
	incarnationBeforeLock
	waitRollsBack
	downWaitsForHolders
	countBeforeAcquire
	noClockGuard
	addedWorkerStartsNow

	// Quick workers.
	quickWithFullHorizon
	liftMarksAtUpgrade
	narrowRangeEndsQuick
	upgradeFencesFirst
	shortOperatorFence
	mainStaysOnQuick
	bridgesKeepOthersOut
	liveRangeSkipsFence
	fenceFromServerStart

	// The cut-over.
	retiredStillGrants
	retiredAsStatus
	retireBeforeFence
	takeOverIgnoresMarks
	shortFenceWithoutSource
	replicaOverwrites
	staleCommandRevives

	// Renaming, clocks and the horizon.
	renameGoesUnseen
	clockPastItsLimit
	untilSparesQuickWorkers
	raiseWithoutStandbys
	adoptUnannounced
	fenceIgnoresAnnouncement
	fenceLeavesRaisePending
)
