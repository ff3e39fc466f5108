package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/bigip"
	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

// Both sides are written as one line for each fact, in these forms.
const (
	virtualLine  = "virtual %s at %s in domain %d, %s, pool %s, snat %s, profiles %v, limit %d, enabled %t"
	poolLine     = "pool %s, %s, monitors %v"
	memberLine   = "member of %s at %s:%d in domain %d, enabled %t"
	monitorLine  = "monitor %s, %s, every %d, timeout %d, send %q"
	iAppLine     = "iApp %s from %s"
	variableLine = "variable of %s: %s=%s"
	rowLine      = "row of %s in %s: %s:%v"
)

type facts []string

func (f *facts) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func (r *run) rendered(doc bigip.Document) (f facts) {
	config := doc.Partitions[harness.Partition]
	if config == nil {
		return nil
	}
	for _, v := range config.VirtualServers {
		if strings.HasPrefix(v.Name, sharedPrefix) {
			continue
		}
		at := strings.TrimPrefix(v.Destination, "/"+harness.Partition+"/")
		f.add(virtualLine, v.Name, at, r.routeDomain, v.IPProtocol, v.Pool, v.SNAT.Type, v.Profiles, v.ConnectionLimit, true)
	}
	for _, p := range config.Pools {
		f.add(poolLine, p.Name, p.LoadBalancingMode, p.Monitors)
		for _, m := range p.Members {
			f.add(memberLine, p.Name, m.Address, m.Port, r.routeDomain, true)
		}
	}
	for _, m := range config.Monitors {
		f.add(monitorLine, m.Name, m.Type, m.Interval, m.Timeout, m.Send)
	}
	for _, app := range config.IApps {
		f.add(iAppLine, app.Name, app.Template)
		for name, value := range app.Variables {
			f.add(variableLine, app.Name, name, value)
		}
		for _, m := range app.PoolMemberTable.Members {
			f.add(rowLine, app.Name, app.PoolMemberTable.Name, m.Address, m.Port)
		}
	}
	return f
}

// configured describes all that is on the device, except the foreign objects, shared listeners and the parts of iApps.
func (r *run) configured() (f facts) {
	skip := func(object bigipsim.Meta) bool {
		return object.AppService != "" || slices.Contains(foreignPaths, object.FullPath)
	}
	for _, v := range r.BigIP.Virtuals() {
		if v.Protocol == "udp" { // The device adds one of these by itself.
			v.Profiles = slices.DeleteFunc(v.Profiles, func(path string) bool { return path == "/Common/udp" || path == "/Common/fastL4" })
		}
		if !skip(v.Meta) && !strings.HasPrefix(v.Name, sharedPrefix) {
			f.add(virtualLine, v.Name, v.Addr, v.RouteDomain, v.Protocol, v.Pool, v.SNAT, v.Profiles, v.ConnectionLimit, v.Enabled && strings.HasSuffix(v.Source, "/0"))
		}
	}
	used := map[string]bool{}
	for _, p := range r.BigIP.Pools() {
		for _, m := range p.Members {
			if used[m.Node] = true; !skip(p.Meta) {
				f.add(memberLine, p.Name, m.Addr.Addr(), m.Addr.Port(), m.RouteDomain, m.Session != "user-disabled")
			}
		}
		if r.hasOnlyHandMonitor(p) {
			p.Monitors = nil
		}
		if !skip(p.Meta) {
			f.add(poolLine, p.Name, p.Mode, p.Monitors)
		}
	}
	for _, m := range r.BigIP.Monitors() {
		if !skip(m.Meta) {
			f.add(monitorLine, m.Name, m.Type, m.Interval, m.Timeout, strings.ReplaceAll(m.Send, `\?`, "?"))
		}
	}
	for _, node := range r.BigIP.Nodes() {
		if !used[node.FullPath] && (strings.Contains(node.Description, "pacer:") || node.Metadata["pacer"] != "") {
			f.add("unused node %s", node.FullPath)
		}
	}
	domain := fmt.Sprint("%", r.routeDomain)
	for _, app := range r.BigIP.IApps() {
		f.add(iAppLine, app.Name, app.Template)
		for name, value := range app.Variables {
			f.add(variableLine, app.Name, name, strings.TrimSuffix(value, domain))
		}
		for name, table := range app.Tables {
			for _, row := range table.Rows {
				f.add(rowLine, app.Name, name, strings.TrimSuffix(row[0], domain), row[1])
			}
		}
	}
	return f
}

func differences(want, got facts) (err error) {
	got = slices.Clone(got)
	for _, fact := range want {
		if i := slices.Index(got, fact); i >= 0 {
			got = slices.Delete(got, i, i+1)
		} else {
			err = errors.Join(err, fmt.Errorf("the device lacks: %s", fact))
		}
	}
	for _, fact := range got {
		err = errors.Join(err, fmt.Errorf("the device also has: %s", fact))
	}
	return err
}
