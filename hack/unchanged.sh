#!/usr/bin/env bash
# Runs a command and fails if it changed the working tree. Uncommitted work does not count.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# An index of its own leaves what is staged alone.
snapshot() {
	GIT_INDEX_FILE=$scratch/index git add --all
	GIT_INDEX_FILE=$scratch/index git write-tree
}

before=$(snapshot)
"$@"
after=$(snapshot)
if ! git --no-pager diff --stat --exit-code "$before" "$after"; then
	echo "These generated files were out of date. They are current now: commit them." >&2
	exit 1
fi
