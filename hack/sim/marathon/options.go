package marathonsim

import (
	"cmp"
	"time"
)

// Options configures a Cluster. The zero value is one Marathon 1.11 on a free
// port, with three agents whose tasks serve HTTP.
type Options struct {
	// Version is "1.1" to "1.11", meaning the last release of that line, or an
	// exact release such as "1.5.8".
	Version string
	// FrameworkID is reported by /v2/info. The default is random.
	FrameworkID string
	// Listen is the loopback address of the first leader.
	Listen string
	// Endpoints is the number of Marathon instances. Each has an IP address of
	// its own, and the last one leads at first.
	Endpoints int
	// MesosMasters is the number of Mesos masters, of which the last one leads.
	// The default is none.
	MesosMasters int

	// Agents is the number of agents, addressed from 127.1.0.1 upwards.
	Agents int
	// HostNames makes agents go by names that only Cluster.LookupHost resolves.
	HostNames bool
	// AgentList replaces Agents and HostNames.
	AgentList []Agent
	// NoTraffic gives tasks port numbers but no listeners.
	NoTraffic bool
	// TaskKilling is --enable_features task_killing. Without it a dying task
	// reads as running until it is gone.
	TaskKilling bool
	// DrainingLead is --draining_seconds: from 1.7, how long before its
	// maintenance window an agent stops receiving tasks.
	DrainingLead time.Duration

	// BasicAuth is the "user:password" that Marathon demands.
	BasicAuth string
	// UpdatePrefix is the folder, such as "/shop/", outside which the account has no right to update apps.
	// Only kill-and-scale checks it.
	UpdatePrefix string
	// MesosAuth is the "user:password" of Mesos's read-write realm.
	MesosAuth string
	// DCOS demands a token from IssueToken or from a service login.
	DCOS bool
	// TokenLifetime caps the life of tokens from a login.
	TokenLifetime time.Duration
	// PathPrefix, such as "/marathon", puts the API behind a gateway, which
	// also serves Mesos under /mesos.
	PathPrefix string
	// TLS serves HTTPS with the certificate that Cluster.CACert returns.
	TLS bool

	// Heartbeat is the period of the event stream's blank line; 10 s by default.
	Heartbeat time.Duration
	// LeaderWait is how long a request waits for a leader; 2.75 s by default.
	LeaderWait time.Duration
	// RestoreHealthAfter is how long a failover loses health results. By
	// default they stay lost until RestoreHealth.
	RestoreHealthAfter time.Duration

	Delays Delays
	Quirks Quirks
}

// Delays paces the work that HTTP writes set off; each defaults to 25 ms.
// Changes made through the Go API skip them.
type Delays struct {
	Start  time.Duration // from staging to running
	Health time.Duration // from running to the first health result
	Ready  time.Duration // from running to readiness
	Kill   time.Duration // from the kill signal to TASK_KILLED
}

// Quirks switches behaviour that has not been confirmed on a real server, and
// widens races that are brief on one. The zero value is the likeliest server.
type Quirks struct {
	// StaleDefinitions is how long reads give the old definition (or a 404 for
	// a new app, or a deleted app) after a deployment has begun. The write's
	// reply, group_change_success and api_post_event wait for its end.
	StaleDefinitions time.Duration
	// AttachDelay separates an event stream's 200 from its subscription.
	AttachDelay time.Duration
	// MesosHealthLag is how long a Mesos check's result trails its
	// instance_health_changed_event.
	MesosHealthLag time.Duration
	// DeploymentsLostFor is how long no deployment is listed after a failover.
	DeploymentsLostFor time.Duration
	// ClearHealth starts a relaunched task with no results. From 1.8 it otherwise
	// shows its predecessor's, unless a round of checks found the instance down.
	ClearHealth bool
	// SecretFolders refuses an app that names a DC/OS secret from outside the
	// folders above its id. A real cluster may fail the launch instead.
	SecretFolders bool
	// NullHealthResults writes "no result" as [null].
	NullHealthResults bool
	// InnerVersionsIsID reads /v2/apps/a/versions/b as the app /a/versions/b,
	// where one exists, and not as version b of /a.
	InnerVersionsIsID bool
	// WrongAcceptStatus replaces the 405 for an event request whose Accept is
	// not exactly text/event-stream.
	WrongAcceptStatus int
	// JSONFilterErrors writes "no leader" and authentication errors as JSON,
	// not as the container's HTML page.
	JSONFilterErrors bool
	// RedirectToHTTP sends readers of a TLS standby to an http:// leader, as
	// servers do unless plain HTTP is disabled. Nothing answers plain HTTP there.
	RedirectToHTTP bool
}

func (o Options) withDefaults() Options {
	o.Version = cmp.Or(o.Version, "1.11")
	o.FrameworkID = cmp.Or(o.FrameworkID, newUUID()+"-0000")
	o.Endpoints = cmp.Or(o.Endpoints, 1)
	o.Agents = cmp.Or(o.Agents, 3)
	o.Heartbeat = cmp.Or(o.Heartbeat, 10*time.Second)
	o.LeaderWait = cmp.Or(o.LeaderWait, 2750*time.Millisecond)
	for _, d := range []*time.Duration{&o.Delays.Start, &o.Delays.Health, &o.Delays.Ready, &o.Delays.Kill} {
		*d = cmp.Or(*d, 25*time.Millisecond)
	}
	return o
}
