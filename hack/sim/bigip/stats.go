package bigipsim

import "strings"

var idleCounters = []string{
	"connq.ageEdm", "connq.ageEma", "connq.ageHead", "connq.ageMax", "connq.depth", "connq.serviced",
	"mr.msgIn", "mr.msgOut", "mr.reqIn", "mr.reqOut", "mr.respIn", "mr.respOut",
	"serverside.bitsIn", "serverside.bitsOut", "serverside.pktsIn", "serverside.pktsOut", "totRequests",
}

// memberStats answers for one member, or for the whole pool when one is nil.
func (d *Device) memberStats(w *writer, poolPath string, one *object) reply {
	pool := d.get(poolKind.key(poolPath))
	members, kind, location := []*object{one}, "stats", ""
	if one == nil {
		members, kind, location = d.members(poolPath), "collectionstats", scope{memberKind, poolPath}.location()
	} else {
		location = one.location()
	}
	return func() []byte {
		only := w.only
		w.only = nil
		w.open('{')
		w.text("kind", memberKind.stem+kind)
		w.text("selfLink", d.url(location+"/stats"))
		if len(members) > 0 || w.quirks.EmptyItems {
			w.nest("entries", func() {
				for _, m := range members {
					at := m.location()
					if one != nil && !w.quirks.PlainStatsKeys {
						at += "/" + escapePath(m.path)
					}
					w.statsEntry(at+"/stats", func() {
						w.only = only
						w.memberCounters(view{object: m, monitored: pool.rule.need > 0}, pool)
					})
				}
			})
		}
		w.close('}')
		return w.buf
	}
}

func (w *writer) statsEntry(location string, entries func()) {
	w.nest(linkBase+location, func() {
		w.nest("nestedStats", func() {
			w.text("kind", memberKind.stem+"stats")
			w.text("selfLink", w.d.url(location))
			w.nest("entries", entries)
		})
	})
}

func (w *writer) describe(name, value string) { w.nest(name, func() { w.text("description", value) }) }

// count is unsigned, as on the device, so a gauge that has gone below zero reads as nearly 2^64.
func (w *writer) count(name string, n int64) {
	w.nest(name, func() { w.raw("value", encode(uint64(n))) })
}

func (w *writer) memberCounters(m view, pool *object) {
	session, state := m.status()
	rule, enabled, sessionStatus := "none", "enabled", "enabled"
	if m.rule.need > 0 {
		rule = strings.TrimSpace(m.text("monitor"))
	} else if m.monitored {
		rule = strings.TrimSpace(pool.text("monitor")) + " (pool monitor)"
	}
	if session == "user-disabled" {
		enabled, sessionStatus = "disabled", session
	}
	availability, reason := "unknown", "Pool member does not have service checking enabled"
	switch state {
	case "up":
		availability, reason = "available", "Pool member is available"
	case "down":
		availability, reason = "offline", "No successful responses received before deadline."
	case "user-down":
		availability, reason = "offline", "Forced down"
	case "checking":
		reason = "Pool member has no monitor results yet"
	}
	w.describe("addr", m.text("address"))
	w.describe("monitorRule", rule)
	w.describe("monitorStatus", state)
	w.describe("nodeName", m.anchor.path)
	w.describe("poolName", m.pool)
	w.count("port", int64(m.port))
	w.count("serverside.curConns", m.live.connections())
	w.count("serverside.maxConns", m.live.peak.Load())
	w.count("serverside.totConns", m.live.total.Load())
	w.describe("sessionStatus", sessionStatus)
	w.describe("status.availabilityState", availability)
	w.describe("status.enabledState", enabled)
	w.describe("status.statusReason", reason)
	sessions := int64(-127)
	if w.quirks.NoWrappedCounter {
		sessions = 0
	}
	w.count("curSessions", sessions)
	for _, name := range idleCounters {
		w.count(name, 0)
	}
}
