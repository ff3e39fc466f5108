#!/usr/bin/env bash
# Lists the packages whose tests need no embedded store. Compiling it for the race detector
# takes minutes, and tests that run the built binary gain nothing from the detector.
set -euo pipefail

module=$(go list -m)
go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... |
	awk -v store="$module/internal/store/embedded" -v harness="$module/hack/harness" '
		$1 ~ /\.test$/ && !index($0, store) && !index($0, harness) { sub(/\.test$/, "", $1); print $1 }'
