# A GitHub Actions workflow for a repository with Marathon app definitions in apps/ and
# pacer's exported files in services/. Copy it to .github/workflows/; see docs/reference/gitops.md.
name: load balancer review

on:
  pull_request:
    paths: [apps/**, services/**]
  push:
    branches: [main]
    paths: [services/**]
  # A service whose app outlived its file is deleted by a later run.
  schedule:
    - cron: "17 6 * * *"

permissions:
  contents: read

env:
  # Every setting that changes what labels mean must be the operator's.
  PACER_PARTITION: mesos

jobs:
  review:
    if: github.event_name == 'pull_request'
    # Any runner with pacer on its PATH. This job needs no credentials, so keep it away from them.
    runs-on: [self-hosted, pacer-review]
    steps:
      - uses: actions/checkout@v4
      - name: Check the labels
        run: pacer render --from apps --strict > /dev/null
      - name: Check that the files match the labels
        run: |
          code=0
          pacer diff --dir services --from apps -o markdown >> "$GITHUB_STEP_SUMMARY" || code=$?
          if [ "$code" = 2 ]; then
            echo "::error::Run 'pacer export --dir services --from apps --partition $PACER_PARTITION --prune' and commit the result."
          fi
          exit "$code"

  # Leave this job out if Flux or Argo CD applies services/.
  apply:
    if: github.event_name != 'pull_request'
    # A runner with pacer and kubectl, whose kubeconfig reaches pacer's store and namespace.
    runs-on: [self-hosted, pacer-apply]
    concurrency: pacer-apply
    steps:
      - uses: actions/checkout@v4
        with:
          # The branch's latest commit: with its own, a rerun of an old job would delete the services added since.
          ref: ${{ github.ref }}
      - name: Approve the merged files
        run: kubectl apply --server-side --force-conflicts --recursive -f services
      - name: Delete the services whose files are gone
        run: pacer prune --dir services --name "$GITHUB_REPOSITORY"
      - name: Wait for the devices
        run: kubectl wait --for=condition=Ready --timeout=2m --recursive -f services
