package marathonsim

import (
	"context"
	"net/http"
	"slices"
	"time"
)

const proxyTimeout = 10 * time.Second

type leadership struct {
	leader     int
	vacant     bool
	term       int
	recovering int // above zero while deployments are not listed
}

// Leader returns the leader's index in URLs.
func (c *Cluster) Leader() int { return c.leaderEndpoint().index }

func (c *Cluster) leaderEndpoint() *endpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endpoints[c.leadership.leader]
}

// Failover elects the next endpoint that is neither down nor hung; a lone one
// succeeds itself. Streams close, and health results are lost until
// RestoreHealth or Options.RestoreHealthAfter. On 1.11, a task whose checks all
// run on its agent keeps its results.
func (c *Cluster) Failover() {
	c.do(func() {
		l := &c.leadership
		for range c.endpoints {
			l.leader = (l.leader + 1) % len(c.endpoints)
			if e := c.endpoints[l.leader]; e.server != nil && e.hung.Load() == nil {
				break
			}
		}
		l.vacant = false
		l.term++
		c.hub.closeAll()
		for _, t := range c.instances {
			byMarathon := slices.ContainsFunc(t.def.HealthChecks, func(h checkSpec) bool { return !h.onAgent() })
			if len(t.health) > 0 && (byMarathon || !c.profile.keepsMesosHealth()) {
				t.healthLost = true
				c.touch(t)
			}
		}
		if term := l.term; c.opts.RestoreHealthAfter > 0 {
			c.after(c.opts.RestoreHealthAfter, func() {
				if l.term == term {
					c.restoreHealth()
				}
			})
		}
		if d := c.opts.Quirks.DeploymentsLostFor; d > 0 {
			c.setRecovering(1)
			c.after(d, func() { c.setRecovering(-1) })
		}
	})
}

func (c *Cluster) setRecovering(delta int) {
	c.leadership.recovering += delta
	for _, a := range c.apps {
		a.encoded = nil
	}
}

// RestoreHealth has each task checked again, with the outcome it last had.
func (c *Cluster) RestoreHealth() { c.do(c.restoreHealth) }

func (c *Cluster) restoreHealth() {
	for _, t := range c.instances {
		if t.healthLost {
			var verdicts []Health
			for _, h := range t.health {
				verdicts = append(verdicts, h.verdict)
			}
			c.setHealth(t, verdicts)
		}
	}
}

// LoseLeader closes every stream and leaves the cluster without a leader until Failover.
func (c *Cluster) LoseLeader() {
	c.do(func() {
		c.leadership.vacant = true
		c.hub.closeAll()
	})
}

// reachLeader is Marathon's proxy filter. Standbys hold no state, so they are
// told from the leader only by what this returns.
func (c *Cluster) reachLeader(e *endpoint, r *request) (*endpoint, *reply) {
	state := func() (leader *endpoint, vacant, down bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		leader = c.endpoints[c.leadership.leader]
		return leader, c.leadership.vacant, leader.server == nil
	}
	leader, vacant, down := state()
	for tries := 0; vacant && tries < 10 && c.sleep(c.opts.LeaderWait/10, r.Context().Done()); tries++ {
		leader, vacant, down = state()
	}
	switch {
	case vacant:
		return nil, c.filterError(c.profile.noLeaderStatus(), "Could not determine the current leader")
	case e == leader:
		return leader, nil
	case r.path == "/v2/events" && c.profile.redirectsEvents():
		origin := leader.origin()
		if c.opts.Quirks.RedirectToHTTP {
			origin = "http://" + leader.address
		}
		return nil, textReply(http.StatusFound, "").with("Location", origin+r.URL.RequestURI())
	}
	ctx, cancel := context.WithTimeout(r.Context(), proxyTimeout)
	defer cancel()
	if down || !leader.await(ctx.Done()) {
		return nil, c.filterError(http.StatusBadGateway, "Connection to leader refused.")
	}
	return leader, nil
}
