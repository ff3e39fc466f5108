#!/bin/sh
# The group must exist before pacer.yaml is unpacked.
set -e

getent group pacer >/dev/null || groupadd --system pacer
getent passwd pacer >/dev/null ||
	useradd --system --gid pacer --home-dir /var/lib/pacer --no-create-home --shell /usr/sbin/nologin pacer
