package haproxy

import "time"

// limits are the times and counts that tests shorten.
type limits struct {
	// trialRetry is how long a check that members failed waits for its next trial on the same ones.
	trialRetry time.Duration
	// lookEvery is the watchdog's beat, and answerTime how long it waits for each answer.
	lookEvery, answerTime time.Duration
	// reloadEvery spaces out the reloads that come after a burst.
	reloadEvery time.Duration
	// oldWorkers is how many workers of earlier configurations may live.
	oldWorkers int
	// handover is how long an HAProxy that has been replaced may keep its connections.
	handover time.Duration
}

var defaultLimits = limits{
	trialRetry: 30 * time.Second, lookEvery: time.Second, answerTime: 2 * time.Second,
	reloadEvery: time.Second, oldWorkers: 20, handover: time.Minute,
}
