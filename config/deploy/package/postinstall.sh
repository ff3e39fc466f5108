#!/bin/sh
# Restarts a pacer that runs, and starts none: a new one has no settings yet.
set -e

# systemd would make it at the first start, but pacer doctor looks for it before that.
[ -e /var/lib/pacer ] || install -d -m 700 -o pacer -g pacer /var/lib/pacer

if [ -f /etc/systemd/system/pacer.service ]; then
	echo "pacer: /etc/systemd/system/pacer.service hides the package's unit. Remove it, and run: systemctl reenable pacer" >&2
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart pacer.service || echo "pacer: the restart failed; see: journalctl -u pacer" >&2
fi
