package conf

func (w *writer) stats() {
	if !w.bound(Stats, w.Stats) {
		return
	}
	w.frontend(Stats, w.Stats)
	w.linef("  monitor-uri /_haproxy_health_check")
	w.linef("  http-request use-service prometheus-exporter if { path /metrics }")
	w.linef("  stats enable")
	w.linef("  stats uri /haproxy?stats")
}
