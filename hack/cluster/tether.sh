#!/bin/sh
# Becomes the program that real/ has under the name of this link, and kills it if the caller dies.
# envtest gives its servers process groups of their own, so Ctrl-C or a timeout would leave them running.
while kill -0 $$; do
	kill -0 $PPID || { kill -9 $$; exit; }
	sleep 1
done >/dev/null 2>&1 &
exec "${0%/*}/real/${0##*/}" "$@"
