#!/usr/bin/env bash
# Downloads the Debian packages that the images are made of: fetch.sh ARCHITECTURE DIRECTORY
set -euo pipefail

architecture=${1:?usage: fetch.sh ARCHITECTURE DIRECTORY}
target=${2:?usage: fetch.sh ARCHITECTURE DIRECTORY}
# Its HAProxy, 2.6, is the one that pacer's tests run.
suite=bookworm
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
security=${DEBIAN_SECURITY_MIRROR:-http://deb.debian.org/debian-security}

# shellcheck source=hack/apt.sh
. "$(dirname "$0")/../apt.sh"
if ! command -v apt-get >/dev/null || [[ ! -r $keyring ]]; then
	echo "The images need apt-get and the package debian-archive-keyring. Build them on Debian or Ubuntu, or in a container of either." >&2
	exit 1
fi

open_archive "$architecture" "$mirror $suite" "$mirror $suite-updates" "$security $suite-security"
# The images take one program from each of coreutils, dash and tini, and those need only libc.
# shellcheck disable=SC2046 # One word for each package.
download "$state/packages" ca-certificates coreutils dash tini $(with_libraries haproxy)

mkdir -p "$target"
rm -f "$target"/*.deb
mv "$state"/packages/*.deb "$target"
