package services

import (
	"slices"

	"github.com/pacer-lb/pacer/hack/fakeapps"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
)

const framework = "framework-1"

var testOptions = Options{Labels: labels.Options{Partitions: []string{"mesos"}, HealthCheck: true}}

var (
	web          = fakeapps.Web
	with         = fakeapps.With
	labelled     = fakeapps.Labelled
	forgetHealth = fakeapps.ForgetHealth
	members      = fakeapps.Members
)

// fakeCache is a listing, with the events that were heard: the id of what ended, "failing TASK" or "changed APP".
type fakeCache struct {
	snapshotCache
	heard []string
}

func newCache(listed apps, heard ...string) fakeCache {
	return fakeCache{Snapshot{Apps: listed, Framework: framework}.cache(), heard}
}

func (c fakeCache) TaskEnded(id string) bool          { return slices.Contains(c.heard, id) }
func (c fakeCache) AppEnded(id workload.AppID) bool   { return c.TaskEnded(string(id)) }
func (c fakeCache) TaskFailing(id string) bool        { return c.TaskEnded("failing " + id) }
func (c fakeCache) AppChanged(id workload.AppID) bool { return c.TaskEnded("changed " + string(id)) }
func (c fakeCache) GroupEnded(key string) bool        { return len(c.groups[key]) == 0 && c.TaskEnded(key) }

func noLead(string) workload.AppID { return "" }
