#!/usr/bin/env bash
# Lists the packages whose tests need no embedded store, which takes minutes to compile for the race detector.
# The end-to-end tests under hack are left out too: they run the built binary, which the detector cannot see into.
# So are the cores, which start no goroutine, and the simulators and the packages below internal/cli, which `make race` covers.
set -euo pipefail

module=$(go list -m)
go list -test -f '{{.ImportPath}} {{join .Deps " "}}' ./... |
	awk -v store="$module/internal/store/embedded" -v left="^$module/(hack|internal/core|internal/cli)/" '
		$1 !~ /\.test$/ || index($0, store) || $1 ~ left { next }
		{ sub(/\.test$/, "", $1); print $1 }'
