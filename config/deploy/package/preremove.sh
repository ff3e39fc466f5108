#!/bin/sh
# For a removal, dpkg passes "remove" and rpm 0. An upgrade leaves pacer running until the new binary is in place.
set -e

case $1 in
remove | 0)
	if [ -d /run/systemd/system ]; then
		systemctl stop pacer.service
	fi
	if command -v systemctl >/dev/null; then
		systemctl disable pacer.service || true
	fi
	;;
esac
