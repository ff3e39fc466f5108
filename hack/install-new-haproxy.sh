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
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists/partial,cache/archives/partial,none}
touch "$state/status"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$state/sources.list"
private=(
	-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none"
	-o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" -o Dir::Cache="$state/cache"
	-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none
)
apt-get "${private[@]}" update -qq --error-on=any

# The libraries that it needs, and theirs.
packages=haproxy
for _ in 1 2 3; do
	# shellcheck disable=SC2086 # One word for each package.
	packages=$({
		echo "$packages"
		apt-cache "${private[@]}" depends --important $packages | awk '$1 == "Depends:" && $2 ~ /^z?lib/ { print $2 }'
	} | sort -u)
done
# shellcheck disable=SC2086
(cd "$state" && apt-get "${private[@]}" download -qq $packages)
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
