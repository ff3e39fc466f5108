#!/usr/bin/env bash
# Installs the pinned version of one tool into bin/tools, unless it is there already.
set -euo pipefail

tool=${1:?usage: install-tool.sh TOOL}
tools=$(cd "$(dirname "$0")/.." && pwd)/bin/tools
conda='' module=''

# Installing Debian's package would start a service, so it is only unpacked, and just its libraries are installed.
install_haproxy() {
	if command -v haproxy >/dev/null || [[ -x $tools/haproxy ]]; then
		return
	fi
	local prefix=$tools/versions/haproxy sudo=() libraries
	((EUID == 0)) || sudo=(sudo --non-interactive)
	if ! command -v apt-get >/dev/null || ! "${sudo[@]}" true 2>/dev/null; then
		echo "haproxy is not on PATH, and apt-get is not usable. Install it yourself, or its tests will be skipped." >&2
		return
	fi
	echo "Installing haproxy" >&2
	"${sudo[@]}" apt-get update -qq
	libraries=$(apt-cache depends --important haproxy | awk '$1 == "Depends:" && $2 ~ /^lib/ { print $2 }')
	# shellcheck disable=SC2086 # One word for each package.
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-upgrade $libraries
	rm -rf "$prefix"
	mkdir -p "$prefix"
	(cd "$prefix" && apt-get download -qq haproxy && dpkg-deb --extract haproxy_*.deb . && rm haproxy_*.deb)
	ln -sfn versions/haproxy/usr/sbin/haproxy "$tools/haproxy"
}

case $tool in
controller-gen) version=0.23.0 module=sigs.k8s.io/controller-tools/cmd/controller-gen ;;
golangci-lint) version=2.12.2 conda=golangci-lint module=github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
etcd) version=3.4.16 conda=etcd ;;
helm) version=4.2.0 conda=kubernetes-helm ;;
kubectl) version=1.34.3 conda=kubernetes-client ;;
kube-apiserver) version=1.34.3 conda=kubernetes-server ;;
haproxy)
	install_haproxy
	exit
	;;
*)
	echo "install-tool.sh: unknown tool $tool" >&2
	exit 2
	;;
esac

prefix=$tools/versions/$tool-$version
if [[ ! -x $prefix/bin/$tool ]]; then
	echo "Installing $tool $version" >&2
	rm -rf "$prefix"
	# A ready-made build saves minutes of compiling.
	if [[ -n $conda ]] && command -v micromamba >/dev/null; then
		micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$conda=$version"
	elif [[ -n $module ]]; then
		GOBIN=$prefix/bin go install "$module@v$version"
	else
		echo "$tool comes from conda-forge, which needs micromamba on PATH: https://mamba.readthedocs.io" >&2
		echo "The tests also take etcd, helm, kubectl and kube-apiserver from PATH, and skip without them." >&2
		exit 1
	fi
fi
ln -sfn "versions/$tool-$version/bin/$tool" "$tools/$tool"
