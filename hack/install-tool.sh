#!/usr/bin/env bash
# Installs the pinned version of one tool into bin/tools, unless it is there already.
set -euo pipefail

tool=${1:?usage: install-tool.sh TOOL}
tools=$(cd "$(dirname "$0")/.." && pwd)/bin/tools
conda='' module=''

# Installing a Debian package would start its service, so it is only unpacked, and just its libraries are installed.
# The arguments are other packages that it needs. Without apt-get this ends the script, and the tests skip.
unpack_debian() {
	if command -v "$tool" >/dev/null || [[ -x $tools/$tool ]]; then
		exit 0
	fi
	local prefix=$tools/versions/$tool sudo=() libraries
	((EUID == 0)) || sudo=(sudo --non-interactive)
	if ! command -v apt-get >/dev/null || ! "${sudo[@]}" true 2>/dev/null; then
		echo "$tool is not on PATH, and apt-get is not usable. Install it yourself, or its tests will be skipped." >&2
		exit 0
	fi
	echo "Installing $tool" >&2
	"${sudo[@]}" apt-get update -qq
	libraries=$(apt-cache depends --important "$tool" | awk '$1 == "Depends:" && $2 ~ /^lib/ && $2 !~ /^libjs-/ { print $2 }')
	# shellcheck disable=SC2086 # One word for each package.
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-upgrade $libraries "$@"
	rm -rf "$prefix"
	mkdir -p "$prefix"
	(cd "$prefix" && apt-get download -qq "$tool" && dpkg-deb --extract "$tool"_*.deb . && rm "$tool"_*.deb)
}

# The package's own scripts want /etc/zookeeper and open a JMX port, so this one runs its class path directly.
write_zookeeper() {
	cat >"$tools/zookeeper" <<'SCRIPT'
#!/usr/bin/env bash
# Runs one ZooKeeper server in the foreground: zookeeper ZOO.CFG
. "$(dirname "$0")/versions/zookeeper/etc/zookeeper/conf_example/environment"
exec java -Xmx64m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Dzookeeper.jmx.log4j.disable=true \
	-cp "$CLASSPATH" org.apache.zookeeper.server.ZooKeeperServerMain "$@"
SCRIPT
	chmod +x "$tools/zookeeper"
}

case $tool in
controller-gen) version=0.23.0 module=sigs.k8s.io/controller-tools/cmd/controller-gen ;;
golangci-lint) version=2.12.2 conda=golangci-lint module=github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
govulncheck) version=1.10.0 module=golang.org/x/vuln/cmd/govulncheck ;;
nfpm) version=2.48.0 module=github.com/goreleaser/nfpm/v2/cmd/nfpm ;;
actionlint) version=1.7.12 conda=actionlint module=github.com/rhysd/actionlint/cmd/actionlint ;;
etcd) version=3.4.16 conda=etcd ;;
helm) version=4.2.0 conda=kubernetes-helm ;;
kubectl) version=1.34.3 conda=kubernetes-client ;;
kube-apiserver) version=1.34.3 conda=kubernetes-server ;;
haproxy)
	unpack_debian
	ln -sfn versions/haproxy/usr/sbin/haproxy "$tools/haproxy"
	exit
	;;
prometheus)
	unpack_debian
	ln -sfn versions/prometheus/usr/bin/prometheus "$tools/prometheus"
	ln -sfn versions/prometheus/usr/bin/promtool "$tools/promtool"
	exit
	;;
zookeeper)
	if command -v java >/dev/null; then unpack_debian; else unpack_debian default-jre-headless; fi
	write_zookeeper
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
