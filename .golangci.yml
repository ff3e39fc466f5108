version: "2"

run:
  timeout: 20m
  build-tags: [artifacts]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      # Wrong labels that the demo and the tests give on purpose.
      ignore-rules: [balanse, requried]
    # The floors of docs/reference/architecture.md. A package imports from its own floor or a lower one.
    depguard:
      rules:
        api-imports-only-apimachinery:
          list-mode: strict
          files: ["${base-path}/api/**", "!$test"]
          allow: [$gostd, k8s.io/apimachinery]
        hack-is-not-in-the-binary:
          list-mode: lax
          files: [$all, "!${base-path}/hack/**", "!$test"]
          deny:
            - pkg: github.com/pacer-lb/pacer/hack
        floor-1-plumbing:
          list-mode: lax
          files:
            - "${base-path}/internal/document/**"
            - "${base-path}/internal/logging/**"
            - "${base-path}/internal/progress/**"
            - "${base-path}/internal/queue/**"
            - "${base-path}/internal/terminal/**"
            - "${base-path}/internal/transport/**"
            - "${base-path}/internal/version/**"
            - "!$test"
          deny:
            - pkg: github.com/pacer-lb/pacer/bigip
            - pkg: github.com/pacer-lb/pacer/controllers
            - pkg: github.com/pacer-lb/pacer/haproxy
            - pkg: github.com/pacer-lb/pacer/internal/audit
            - pkg: github.com/pacer-lb/pacer/internal/balancer
            - pkg: github.com/pacer-lb/pacer/internal/cli
            - pkg: github.com/pacer-lb/pacer/internal/web
            - pkg: github.com/pacer-lb/pacer/internal/core
            - pkg: github.com/pacer-lb/pacer/internal/marathonwriter
            - pkg: github.com/pacer-lb/pacer/internal/notify
            - pkg: github.com/pacer-lb/pacer/internal/operator
            - pkg: github.com/pacer-lb/pacer/internal/settings
            - pkg: github.com/pacer-lb/pacer/internal/store
            - pkg: github.com/pacer-lb/pacer/sources
        floor-2-decisions-do-no-io:
          list-mode: lax
          files:
            - "${base-path}/internal/core/**"
            - "!$test"
          deny:
            - pkg: github.com/pacer-lb/pacer/bigip
            - pkg: github.com/pacer-lb/pacer/controllers
            - pkg: github.com/pacer-lb/pacer/haproxy
            - pkg: github.com/pacer-lb/pacer/internal/audit
            - pkg: github.com/pacer-lb/pacer/internal/balancer
            - pkg: github.com/pacer-lb/pacer/internal/cli
            - pkg: github.com/pacer-lb/pacer/internal/web
            - pkg: github.com/pacer-lb/pacer/internal/marathonwriter
            - pkg: github.com/pacer-lb/pacer/internal/notify
            - pkg: github.com/pacer-lb/pacer/internal/operator
            - pkg: github.com/pacer-lb/pacer/internal/settings
            - pkg: github.com/pacer-lb/pacer/internal/store
            - pkg: github.com/pacer-lb/pacer/sources
            - pkg: net/http
            - pkg: os
            - pkg: sigs.k8s.io/controller-runtime
        floor-3-store:
          list-mode: lax
          files:
            - "${base-path}/internal/audit/**"
            - "${base-path}/internal/balancer/**"
            - "${base-path}/internal/store/**"
            - "!$test"
          deny:
            - pkg: github.com/pacer-lb/pacer/bigip
            - pkg: github.com/pacer-lb/pacer/controllers
            - pkg: github.com/pacer-lb/pacer/haproxy
            - pkg: github.com/pacer-lb/pacer/internal/cli
            - pkg: github.com/pacer-lb/pacer/internal/web
            - pkg: github.com/pacer-lb/pacer/internal/marathonwriter
            - pkg: github.com/pacer-lb/pacer/internal/notify
            - pkg: github.com/pacer-lb/pacer/internal/operator
            - pkg: github.com/pacer-lb/pacer/internal/settings
            - pkg: github.com/pacer-lb/pacer/sources
        floor-4-sources-and-drivers:
          list-mode: lax
          files:
            - "${base-path}/bigip/**"
            - "${base-path}/haproxy/**"
            - "${base-path}/internal/marathonwriter/**"
            - "${base-path}/internal/notify/**"
            - "${base-path}/internal/notify/**"
            - "${base-path}/sources/**"
            - "!$test"
          deny:
            - pkg: github.com/pacer-lb/pacer/controllers
            - pkg: github.com/pacer-lb/pacer/internal/cli
            - pkg: github.com/pacer-lb/pacer/internal/web
            - pkg: github.com/pacer-lb/pacer/internal/operator
            - pkg: github.com/pacer-lb/pacer/internal/settings
        floor-5-no-controller-imports-another:
          list-mode: lax
          files:
            - "${base-path}/controllers/**"
            - "!$test"
          allow:
            - github.com/pacer-lb/pacer/controllers/internal
          deny:
            - pkg: github.com/pacer-lb/pacer/controllers
            - pkg: github.com/pacer-lb/pacer/internal/cli
            - pkg: github.com/pacer-lb/pacer/internal/web
            - pkg: github.com/pacer-lb/pacer/internal/operator
            - pkg: github.com/pacer-lb/pacer/internal/settings
        floor-6-wiring:
          list-mode: lax
          files:
            - "${base-path}/internal/operator/**"
            - "${base-path}/internal/settings/**"
            - "!$test"
          deny:
            - pkg: github.com/pacer-lb/pacer/internal/cli
            - pkg: github.com/pacer-lb/pacer/internal/web
    errcheck:
      exclude-functions:
        # A failed write to a terminal or a log has nowhere to be reported.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 140
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    rules:
      # Markers and struct tags cannot be broken, and a test's table reads best with a row to a line.
      - linters: [lll]
        source: '// \+|`json:|//nolint:'
      - linters: [lll]
        path: _test\.go$|^hack/

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/pacer-lb/pacer

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
