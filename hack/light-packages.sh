#!/usr/bin/env bash
# Lists the packages whose tests need no embedded store, which takes minutes to compile for the race detector.
# The end-to-end tests under hack are left out too: they run the built binary, which the detector cannot see into.
# So are the cores, which start no goroutine.
set -euo pipefail

module=$(go list -m)
go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... |
	awk -v store="$module/internal/store/embedded" -v harness="$module/hack/harness" -v hack="$module/hack/" -v core="$module/internal/core/" '
		$1 !~ /\.test$/ || index($0, store) || index($1, core) { next }
		index($1, hack) && index($0, harness) { next }
		{ sub(/\.test$/, "", $1); print $1 }'
