#!/usr/bin/env bash
# Writes BINARY.deb and BINARY.rpm: package.sh BINARY ARCHITECTURE VERSION
set -euo pipefail

binary=${1:?usage: package.sh BINARY ARCHITECTURE VERSION}
export ARCHITECTURE=${2:?} PACKAGE_VERSION=${3:?}
root=$(cd "$(dirname "$0")/.." && pwd)
[[ $binary == /* ]] || binary=$PWD/$binary

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp "$root"/config/deploy/package/* "$root/CHANGELOG.md" "$stage"
# nfpm gives the links the mode of this file, which must not depend on the umask.
install -m 755 "$binary" "$stage/pacer"
# The sample unit is for a binary that was installed by hand.
sed 's|/usr/local/bin/pacer|/usr/bin/pacer|' "$root/config/deploy/pacer.service" >"$stage/pacer.service"

cd "$stage"
for format in deb rpm; do
	"$root/bin/tools/nfpm" package --packager $format --target "$binary.$format"
done
