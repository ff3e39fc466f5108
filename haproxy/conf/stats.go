package conf

import "net/netip"

// Endpoints is the backend through which the stats port reaches pacer.
const Endpoints = "pacer:endpoints"

// The paths that pacer answers on the stats port, as marathon-lb names them.
const (
	PathCSV      = "/haproxy"
	PathPids     = "/_haproxy_getpids"
	PathHostMap  = "/_haproxy_getvhostmap"
	PathAppMap   = "/_haproxy_getappmap"
	PathConfig   = "/_haproxy_getconfig"
	PathReread   = "/_mlb_signal/hup"
	PathReload   = "/_mlb_signal/usr1"
	loopbackOnly = "127.0.0.0/8 ::1"
)

// Control says how the stats port reaches pacer, and who may use the endpoints that are not for all.
type Control struct {
	// Socket is in HAProxy's notation. Empty leaves pacer's endpoints out.
	Socket string
	// Sources come on top of loopback.
	Sources []netip.Prefix
}

// stats leaves the port to HAProxy, so that the health check, the page and the metrics answer while pacer is away.
func (w *writer) stats() {
	if !w.bound(Stats, w.Stats) {
		return
	}
	w.frontend(Stats, w.Stats)
	w.linef("  monitor-uri /_haproxy_health_check")
	w.linef("  http-request use-service prometheus-exporter if { path /metrics }")
	w.linef("  stats enable")
	w.linef("  stats uri /haproxy?stats")
	if w.Control.Socket != "" {
		w.endpoints()
	}
}

func (w *writer) endpoints() {
	w.linef("  acl open path %s %s %s", PathPids, PathHostMap, PathAppMap)
	w.linef("  acl control path %s %s %s", PathConfig, PathReread, PathReload)
	w.linef("  acl trusted src %s", loopbackOnly)
	for _, network := range w.Control.Sources {
		w.linef("  acl trusted src %s", network)
	}
	w.linef("  http-request return status 403 content-type text/plain string %s if control !trusted",
		`"This address may not use this endpoint; see pacer's --haproxy-control-from.\n"`)
	// The new query keeps the request from HAProxy's own page, which answers it while pacer is away.
	w.linef("  http-request set-query csv if { path %s } { query -m str 'stats;csv' } { nbsrv(%s) gt 0 }", PathCSV, Endpoints)
	w.linef("  use_backend %s if open || control || { path %s } { query -m str csv }", Endpoints, PathCSV)

	w.linef("\nbackend %s", Endpoints)
	w.linef("  mode http")
	w.linef("  timeout connect 5s")
	w.linef("  timeout server 30s")
	w.linef("  option http-server-close")
	w.linef("  option tcp-check") // In place of any kind of check that the template sets.
	w.linef("  server pacer %s check inter 500ms downinter 100ms rise 1 fall 1", w.Control.Socket)
}
