package bluegreen

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
)

// closedGate is a reason to look again. Any other error ends the deploy.
type closedGate string

func (g closedGate) Error() string { return string(g) }

const noneInMaintenance closedGate = "no server is in MAINT"

type server struct {
	name, status string
	idle         bool
}

// look passes the gates, and returns the old tasks that every balancer has drained.
func (c *Client) look(ctx context.Context, old, next app) ([]string, error) {
	if c.Style == ZDD && len(next.Deployments) > 0 {
		return nil, closedGate("the new app is being deployed")
	}
	votes := map[string]int{}
	for _, url := range c.Balancers {
		pids, err := send(ctx, "GET", url+"/_haproxy_getpids", nil)
		if err != nil || (c.Style == ZDD && len(strings.Fields(string(pids))) > 2) {
			return nil, closedGate(fmt.Sprintf("%s is reloading: %q, %v", url, pids, err))
		}
		servers, err := c.servers(ctx, url, next.Labels[labelPrefix+"GROUP"]+"_"+next.Labels[labelPort])
		if err != nil {
			return nil, err
		}
		drained, err := c.drained(servers, old, next)
		if err != nil {
			return nil, err
		}
		for _, name := range drained {
			votes[name]++
		}
	}
	var ids []string
	for _, t := range old.Tasks {
		name, err := c.serverName(ctx, t)
		if err != nil {
			return nil, err
		}
		// The real clients sleep 5 or 6 s, in which a balancer hears of a kill. This stands in for that.
		if votes[name] > 0 && slices.Contains(c.killed, t.ID) {
			return nil, closedGate("a task that was killed still has a server")
		}
		if votes[name] == len(c.Balancers) {
			ids = append(ids, t.ID)
		}
	}
	if len(ids) == 0 {
		return nil, closedGate(fmt.Sprintf("the drained servers %v are no old task's on every balancer", votes))
	}
	return ids, nil
}

func (c *Client) drained(servers []server, old, next app) (names []string, err error) {
	up, inMaintenance := 0, 0
	for _, s := range servers {
		switch s.status {
		case "UP":
			up++
		case "MAINT":
			inMaintenance++
			if s.idle {
				names = append(names, s.name)
			}
		}
	}
	switch {
	case len(servers) != old.Instances+next.Instances:
		return nil, closedGate(fmt.Sprintf("the servers %v are not %d and %d", servers, old.Instances, next.Instances))
	case up < next.target():
		return nil, closedGate(fmt.Sprintf("fewer than %d of %v are UP", next.target(), servers))
	case inMaintenance == 0:
		return nil, noneInMaintenance
	case len(names) == 0, c.Style == Depcon && len(names) < inMaintenance:
		return nil, closedGate(fmt.Sprintf("the servers %v have connections", servers))
	}
	return names, nil
}

// serverName looks the host up as zdd.py does. depcon takes it for an address.
func (c *Client) serverName(ctx context.Context, t task) (string, error) {
	if len(t.Ports) == 0 {
		return "", nil
	}
	name := t.Host
	if c.Style == ZDD && net.ParseIP(t.Host) == nil {
		addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", t.Host)
		if err != nil {
			return "", err
		}
		name += "_" + addresses[0].String()
	}
	return fmt.Sprintf("%s_%d", strings.ReplaceAll(name, ".", "_"), t.Ports[0]), nil
}

var pythonName = regexp.MustCompile(`^[A-Za-z]\w*$`)

// servers reads one backend's rows, and fails on a CSV that zdd.py could not read.
func (c *Client) servers(ctx context.Context, url, backend string) (servers []server, err error) {
	text, err := send(ctx, "GET", url+"/haproxy?stats;csv", nil)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	heading, marked := strings.CutPrefix(lines[0], "# ")
	columns := strings.Split(strings.TrimSuffix(heading, ","), ",")
	for i, name := range columns {
		if !marked || !pythonName.MatchString(name) || slices.Index(columns, name) != i {
			return nil, fmt.Errorf("the CSV's column %d is called %q", i, name)
		}
	}
	for _, line := range lines[1:] {
		cells := strings.Split(line, ",")
		if len(cells) != len(columns)+1 || !strings.HasSuffix(line, ",") {
			return nil, fmt.Errorf("the CSV's line %q does not have %d cells and a final comma", line, len(columns))
		}
		row := map[string]string{}
		for i, name := range columns {
			row[name] = cells[i]
		}
		if row["pxname"] == backend && row["svname"] != "FRONTEND" && row["svname"] != "BACKEND" {
			idle := strings.Trim(row["qcur"]+row["scur"], "0") == ""
			servers = append(servers, server{row["svname"], row["status"], idle})
		}
	}
	return servers, nil
}
