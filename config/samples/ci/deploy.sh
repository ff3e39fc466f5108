#!/bin/sh
# A CI job that deploys a Marathon app file and waits for the result: deploy.sh APP.json [FLAGS]
#
# Make its credential on pacer's host, and store the output as the CI secret DEPLOY_KUBECONFIG:
#
#     pacer token create shop-ci --role deployer --prefix /shop
#
# It exits 0 once the new version serves, 1 if that was refused or went back, and 3 if the time ran out.
set -eu
: "${DEPLOY_KUBECONFIG:?must hold the output of pacer token create}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
printf '%s\n' "$DEPLOY_KUBECONFIG" >"$work/kubeconfig"

pacer deploy --kubeconfig "$work/kubeconfig" --dry-run "$@"
pacer deploy --kubeconfig "$work/kubeconfig" --wait --timeout 15m --on-deadline rollback "$@"
