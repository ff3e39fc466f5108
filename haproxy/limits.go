package haproxy

import "time"

// limits are the times and counts that tests shorten.
type limits struct {
	// trialRetry is how long a check that members failed waits for its next trial on the same ones.
	trialRetry time.Duration
}

var defaultLimits = limits{trialRetry: 30 * time.Second}
