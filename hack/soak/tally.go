package main

import (
	"fmt"
	"strings"
)

// tally counts what pacer was put through.
type tally struct {
	changes, faults, outages, failovers, edits, kills, wipes, releases, checks int
	deploys, evacuations, unitFailovers, proxyFaults, conflicts                int
	requests, taskKills, probes                                                int
}

type count struct {
	n    *int
	what string
}

func (t *tally) counts() []count {
	return []count{
		{&t.changes, "app changes"}, {&t.deploys, "deploys and steering commands"}, {&t.evacuations, "agent drains"},
		{&t.faults, "spoilt requests"}, {&t.outages, "outages and wrong listings"}, {&t.failovers, "Marathon failovers"},
		{&t.unitFailovers, "BIG-IP failovers"}, {&t.proxyFaults, "HAProxy faults"}, {&t.edits, "manual edits"},
		{&t.conflicts, "sync conflicts settled"},
		{&t.kills, "kills of pacer"}, {&t.wipes, "stores wiped"}, {&t.releases, "holds released"},
		{&t.checks, "device states checked"}, {&t.requests, "client requests"}, {&t.taskKills, "task kills checked"},
		{&t.probes, "tries at a guard"},
	}
}

func (t *tally) add(other tally) {
	sums := t.counts()
	for i, c := range other.counts() {
		*sums[i].n += *c.n
	}
}

func (t tally) String() string {
	var parts []string
	for _, c := range t.counts() {
		if *c.n > 0 {
			parts = append(parts, fmt.Sprint(*c.n, " ", c.what))
		}
	}
	return strings.Join(parts, ", ")
}
