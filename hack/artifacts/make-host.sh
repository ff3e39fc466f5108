#!/usr/bin/env bash
# Writes the root of a small Debian host, on which the packages are tried: make-host.sh FILE.tar
set -euo pipefail

target=${1:?usage: make-host.sh FILE.tar}
sudo=()
((EUID == 0)) || sudo=(sudo)
"${sudo[@]}" mmdebstrap --quiet --variant=essential --format=tar --include=systemd,systemd-sysv,passwd,ca-certificates,haproxy,rpm \
	bookworm - "${DEBIAN_MIRROR:-http://deb.debian.org/debian}" >"$target.part"
mv "$target.part" "$target"
