# A chart can read only files inside it, so it holds copies. `make manifests` refreshes them.
CHART_FILES := config/crd/pacer.dev_*.yaml config/rbac/*role.yaml config/rbac/fleet_policy.yaml config/alerts/*.rules.yaml config/dashboards/*.json

.PHONY: chart-files
chart-files:
	rm -rf config/chart/files
	mkdir config/chart/files
	cp $(CHART_FILES) config/chart/files
