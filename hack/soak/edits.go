package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/hack/harness"
	bigipsim "github.com/pacer-lb/pacer/hack/sim/bigip"
)

func inURL(path string) string { return url.PathEscape(strings.ReplaceAll(path, "/", "~")) }

const handMonitor = "/Common/tcp"

var editSteps = []step[*run]{{8, (*run).edit}}

// edit changes by hand something that a service's settings name, which pacer must repair.
func (r *run) edit() error {
	id, kind, n := pick(r.rng, appIDs), r.rng.IntN(8), r.rng.IntN(60)
	if apps := r.shuffled(); len(apps) > 0 {
		id = apps[0].id
	}
	pools := slices.DeleteFunc(r.BigIP.Pools(), func(p bigipsim.Pool) bool { return p.AppService != "" || !isOf(id, p.Meta) })
	if len(pools) == 0 {
		return nil
	}
	pool := pools[n%len(pools)]
	poolURL, virtualURL := "ltm/pool/"+inURL(pool.FullPath), "ltm/virtual/"+inURL(pool.FullPath)
	switch {
	case kind == 0:
		return r.watch.excuse(id, func() (bool, error) { return r.byHand(http.MethodDelete, virtualURL, "") })
	case kind == 1:
		return dropDone(r.byHand(http.MethodPatch, virtualURL, `{"sourceAddressTranslation":{"type":"none"}}`))
	case kind == 2:
		return dropDone(r.byHand(http.MethodPost, poolURL+"/members", fmt.Sprintf(`{"name":"203.0.113.9:%d","partition":%q}`, 9000+n, harness.Partition)))
	case kind == 3 && len(pool.Members) > 0:
		return dropDone(r.byHand(http.MethodDelete, poolURL+"/members/"+inURL(pool.Members[0].FullPath), ""))
	case kind == 4:
		return dropDone(r.byHand(http.MethodPatch, virtualURL, `{"pool":"none"}`))
	case kind == 5 && len(pool.Monitors) > 0:
		return dropDone(r.byHand(http.MethodPatch, "ltm/monitor/http/"+inURL(pool.FullPath+"_0_http"), `{"interval":7,"timeout":99}`))
	case kind == 6 && len(pool.Monitors) > 0:
		r.monitoredByHand = append(r.monitoredByHand, id)
		return dropDone(r.byHand(http.MethodPatch, poolURL, `{"monitor":"`+handMonitor+`"}`))
	}
	return dropDone(r.byHand(http.MethodPatch, poolURL, `{"loadBalancingMode":"fastest-node"}`))
}

// hasOnlyHandMonitor is true of a pool whose app lost its check before pacer repaired the edit. That monitor is then the person's.
func (r *run) hasOnlyHandMonitor(pool bigipsim.Pool) bool {
	edited := slices.ContainsFunc(r.monitoredByHand, func(id string) bool { return isOf(id, pool.Meta) })
	return edited && slices.Equal(pool.Monitors, []string{handMonitor})
}

// byHand allows for a refusal, since pacer may just have removed the object.
func (r *run) byHand(method, path, body string) (done bool, err error) {
	_, err = r.BigIP.Admin(method, path, body)
	if _, refused := errors.AsType[*bigipsim.Error](err); refused {
		return false, nil
	}
	r.counts.edits++
	r.log("by hand: %s %s %s", method, path, body)
	return err == nil, err
}

func dropDone(_ bool, err error) error { return err }
