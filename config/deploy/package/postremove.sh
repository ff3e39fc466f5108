#!/bin/sh
# /var/lib/pacer stays even after a purge, as it holds declared settings and rollouts. So does the user that owns it.
set -e

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
fi
