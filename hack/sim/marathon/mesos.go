package marathonsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Window is a period of maintenance.
type Window struct {
	Hosts    []string // agents' names or addresses
	Start    time.Time
	Duration time.Duration // zero is for ever
}

type machine struct {
	Hostname string `json:"hostname,omitempty"`
	IP       string `json:"ip,omitempty"`
}

type nanoseconds struct {
	Nanoseconds int64 `json:"nanoseconds"`
}

type window struct {
	Machines       []machine `json:"machine_ids"`
	Unavailability struct {
		Start    nanoseconds  `json:"start"`
		Duration *nanoseconds `json:"duration,omitempty"`
	} `json:"unavailability"`
}

type schedule struct {
	Windows []window `json:"windows,omitempty"`
}

type maintenance struct {
	schedule
	down       []machine
	leaderless bool
}

func (m machine) is(a *agent) bool { return strings.EqualFold(m.Hostname, a.Host) || m.IP == a.IP }

func (s schedule) machines() []machine {
	var all []machine
	for _, w := range s.Windows {
		all = append(all, w.Machines...)
	}
	return all
}

// declines reports whether Marathon turns an agent's offers down for maintenance.
func (c *Cluster) declines(a *agent) bool {
	for _, w := range c.maintenance.Windows {
		start, length := time.Unix(0, w.Unavailability.Start.Nanoseconds), w.Unavailability.Duration
		over := length != nil && time.Since(start) > time.Duration(length.Nanoseconds)
		if time.Until(start) <= c.opts.DrainingLead && !over && slices.ContainsFunc(w.Machines, func(m machine) bool { return m.is(a) }) {
			return c.profile.heedsMaintenance()
		}
	}
	return false
}

// MesosURLs returns the base URL of every Mesos master. The last one leads.
func (c *Cluster) MesosURLs() []string {
	var urls []string
	for _, e := range c.masters {
		urls = append(urls, e.origin())
	}
	return urls
}

// SetMesosLeaderless makes every master answer 503, or ends that.
func (c *Cluster) SetMesosLeaderless(leaderless bool) {
	c.do(func() { c.maintenance.leaderless = leaderless })
}

// ScheduleMaintenance replaces the schedule. No windows cancels all maintenance.
func (c *Cluster) ScheduleMaintenance(windows ...Window) error {
	var s schedule
	for _, given := range windows {
		var w window
		w.Unavailability.Start.Nanoseconds = given.Start.UnixNano()
		if given.Duration != 0 {
			w.Unavailability.Duration = &nanoseconds{given.Duration.Nanoseconds()}
		}
		for _, host := range given.Hosts {
			a, err := c.placement.find(host)
			if err != nil {
				return err
			}
			w.Machines = append(w.Machines, machine{Hostname: a.Host, IP: a.IP})
		}
		s.Windows = append(s.Windows, w)
	}
	return c.turn(true, func() error { return c.setSchedule(s) })
}

func (c *Cluster) setSchedule(s schedule) error {
	seen := map[machine]bool{}
	for _, m := range s.machines() {
		m.Hostname = strings.ToLower(m.Hostname)
		if m == (machine{}) {
			return errors.New("a machine has neither a hostname nor an ip")
		}
		if seen[m] {
			return fmt.Errorf("machine %s appears more than once in the schedule", encode(m))
		}
		seen[m] = true
	}
	c.maintenance.schedule = s
	return nil
}

// serveMesos answers as a master, or with a nil one as the gateway.
func (c *Cluster) serveMesos(e *endpoint, r *request, path string) *reply {
	path = strings.TrimPrefix(path, "/master")
	if e != nil && path != "/maintenance/status" && !hasBasicAuth(r, c.opts.MesosAuth) {
		return textReply(http.StatusUnauthorized, "").with("WWW-Authenticate", `Basic realm="mesos-master-readwrite"`)
	}
	rep := textReply(http.StatusOK, "")
	err := c.turn(false, func() error {
		switch route := r.Method + " " + path; {
		case c.maintenance.leaderless:
			rep = textReply(http.StatusServiceUnavailable, "No leader elected")
		case e != nil && e.index != len(c.masters)-1:
			rep = textReply(http.StatusTemporaryRedirect, "").with("Location", "//"+c.masters[len(c.masters)-1].address+r.URL.RequestURI())
		case route == "GET /maintenance/schedule":
			rep = jsonReply(http.StatusOK, c.maintenance.schedule)
		case route == "GET /maintenance/status":
			rep = jsonReply(http.StatusOK, c.maintenance.status())
		case route == "POST /maintenance/schedule":
			var s schedule
			if err := json.Unmarshal(r.body, &s); err != nil {
				return err
			}
			return c.setSchedule(s)
		case route == "POST /machine/down", route == "POST /machine/up":
			return c.moveMachines(r.body, path == "/machine/down")
		case slices.Contains([]string{"/maintenance/schedule", "/maintenance/status", "/machine/down", "/machine/up"}, path):
			rep = textReply(http.StatusMethodNotAllowed, "Unexpected method "+r.Method)
		default:
			rep = textReply(http.StatusNotFound, "")
		}
		return nil
	})
	if err != nil {
		return textReply(http.StatusBadRequest, err.Error())
	}
	return rep
}

// status counts a machine as draining from the moment it is scheduled.
func (m *maintenance) status() object {
	status := object{}
	var draining []object
	for _, id := range m.machines() {
		if !slices.Contains(m.down, id) {
			draining = append(draining, object{"id": id})
		}
	}
	if len(draining) > 0 {
		status["draining_machines"] = draining
	}
	if len(m.down) > 0 {
		status["down_machines"] = m.down
	}
	return status
}

func (c *Cluster) moveMachines(body []byte, down bool) error {
	var ids []machine
	if err := json.Unmarshal(body, &ids); err != nil {
		return err
	}
	m := &c.maintenance
	for _, id := range ids {
		if !slices.Contains(m.machines(), id) || slices.Contains(m.down, id) == down {
			return fmt.Errorf("machine %s is not scheduled, or is in the wrong mode", encode(id))
		}
	}
	named := func(id machine) bool { return slices.Contains(ids, id) }
	if down {
		m.down = append(m.down, ids...)
	} else {
		m.down = slices.DeleteFunc(m.down, named)
		for i := range m.Windows {
			m.Windows[i].Machines = slices.DeleteFunc(m.Windows[i].Machines, named)
		}
		m.Windows = slices.DeleteFunc(m.Windows, func(w window) bool { return len(w.Machines) == 0 })
	}
	for _, a := range c.placement.agents {
		if slices.ContainsFunc(ids, func(id machine) bool { return id.is(a) }) {
			if a.lost = down; down {
				c.loseAgent(a, Lost)
			}
		}
	}
	return nil
}
