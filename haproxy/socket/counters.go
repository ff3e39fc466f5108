package socket

import (
	"slices"
	"strconv"
)

// Counters say how a server's requests have ended since its worker started, or since it was added.
type Counters struct {
	// Attempts counts requests, or connections in TCP mode, with each retry.
	Attempts int64
	// Answers counts the responses that began, and ServerErrors those with a 5xx status. Both stay 0 in TCP mode.
	Answers, ServerErrors int64
	// Errors counts failed connections and responses, retried or not. HAProxy counts some of them twice.
	Errors int64
	// Aborts counts the transfers that the server broke off.
	Aborts int64
}

func readCounters(header, record []string) Counters {
	sum := func(columns ...string) (total int64) {
		for _, name := range columns {
			if i := slices.Index(header, name); i >= 0 {
				n, _ := strconv.ParseInt(record[i], 10, 64) // Empty where it does not apply.
				total += n
			}
		}
		return total
	}
	return Counters{
		Attempts:     sum("stot"),
		Answers:      sum("hrsp_1xx", "hrsp_2xx", "hrsp_3xx", "hrsp_4xx", "hrsp_5xx", "hrsp_other"),
		ServerErrors: sum("hrsp_5xx"),
		// A failure that is retried shows only as a retry or a redispatch.
		Errors: sum("econ", "eresp", "wretr", "wredis"),
		Aborts: sum("srv_abrt"),
	}
}

// Plus returns the sum of two readings.
func (c Counters) Plus(other Counters) Counters {
	c.Attempts += other.Attempts
	c.Answers += other.Answers
	c.ServerErrors += other.ServerErrors
	c.Errors += other.Errors
	c.Aborts += other.Aborts
	return c
}

// Since returns what was counted after an earlier reading. If a counter fell, all have started again from zero.
func (c Counters) Since(earlier Counters) Counters {
	gain := Counters{
		Attempts:     c.Attempts - earlier.Attempts,
		Answers:      c.Answers - earlier.Answers,
		ServerErrors: c.ServerErrors - earlier.ServerErrors,
		Errors:       c.Errors - earlier.Errors,
		Aborts:       c.Aborts - earlier.Aborts,
	}
	if min(gain.Attempts, gain.Answers, gain.ServerErrors, gain.Errors, gain.Aborts) < 0 {
		return c
	}
	return gain
}
