#!/usr/bin/env bash
# Installs the pinned version of one tool into bin/tools, unless it is there already.
set -euo pipefail

tool=${1:?usage: install-tool.sh controller-gen|golangci-lint}
conda=
case $tool in
controller-gen)
	version=0.23.0
	module=sigs.k8s.io/controller-tools/cmd/controller-gen
	;;
golangci-lint)
	version=2.12.2
	module=github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	conda=golangci-lint
	;;
*)
	echo "install-tool.sh: unknown tool $tool" >&2
	exit 2
	;;
esac

tools=$(cd "$(dirname "$0")/.." && pwd)/bin/tools
prefix=$tools/versions/$tool-$version
if [[ ! -x $prefix/bin/$tool ]]; then
	echo "Installing $tool $version" >&2
	rm -rf "$prefix"
	# A ready-made build saves minutes of compiling.
	if [[ -n $conda ]] && command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$conda=$version"
	else
		GOBIN=$prefix/bin go install "$module@v$version"
	fi
fi
ln -sfn "versions/$tool-$version/bin/$tool" "$tools/$tool"
