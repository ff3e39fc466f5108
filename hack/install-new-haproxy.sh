#!/usr/bin/env bash
# Unpacks the HAProxy of Debian unstable, with its own libraries, as bin/new-haproxy/haproxy.
# It uses this system's Debian mirror and keys, but a private apt state, so nothing is installed.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)/bin/new-haproxy
prefix=$root/packages
wrapper=$root/haproxy
if [[ -x $wrapper ]]; then
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "This needs Debian's apt-get. Elsewhere, run: make test-new-haproxy NEW_HAPROXY=PATH" >&2
	exit 1
fi

# shellcheck disable=SC2016 # apt fills in the fields.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | sed -n 1p)
if [[ -z $mirror ]]; then
	echo "apt knows no Debian mirror; run apt-get update first." >&2
	exit 1
fi

echo "Installing haproxy from Debian unstable" >&2
# shellcheck source=hack/apt.sh
. "$(dirname "$0")/apt.sh"
open_archive "$(dpkg --print-architecture)" "$mirror sid"
# shellcheck disable=SC2046 # One word for each package.
download "$state" $(with_libraries haproxy)
rm -rf "$prefix"
mkdir -p "$prefix" "$(dirname "$wrapper")"
for package in "$state"/*.deb; do
	dpkg-deb --extract "$package" "$prefix"
done

# The master executes its own name again at each reload, so that name must be the wrapper's.
loader=$(find "$prefix/usr/lib" -mindepth 2 -name 'ld-linux*' -print -quit)
cat >"$wrapper.part" <<SCRIPT
#!/bin/sh
exec '$loader' --library-path '$(dirname "$loader")' --argv0 "\$0" '$prefix/usr/sbin/haproxy' "\$@"
SCRIPT
chmod +x "$wrapper.part"
"$wrapper.part" -v | sed -n 1p >&2
mv "$wrapper.part" "$wrapper"
