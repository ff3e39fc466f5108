# Run `make help` for the targets. Files in hack/make add more.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

# Every target builds with the same flags, so that the dependencies are compiled once.
export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/pacer-lb/pacer/internal/version.stamp=$(VERSION)
PACKAGES ?= ./...
TESTFLAGS ?=
# The property tests draw the same cases in every run, so that a commit passes or fails for good. `make fuzz` draws new ones.
export RAPID_SEED ?= 1

TOOLS := $(CURDIR)/bin/tools
CONTROLLER_GEN := $(TOOLS)/controller-gen
GOLANGCI_LINT := $(TOOLS)/golangci-lint
# Cached findings name files by their full paths, so a cache that checkouts share reports on the wrong one.
LINT_CACHE ?= $(CURDIR)/bin/lint-cache
TEST_TOOLS := haproxy zookeeper prometheus etcd helm kubectl kube-apiserver

##@ Everyday

.PHONY: help
help: ## List the targets
	@awk -F ':.*## ' '/^##@/ { printf "\n%s\n", substr($$0, 5) } /^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/pacer
	go build -ldflags '$(LDFLAGS)' -o bin/pacer .

.PHONY: demo
demo: build ## Run pacer against the simulators until Ctrl-C; ONCE=1 exits by itself
	go build -o bin/demo ./hack/demo
	@PACER_BINARY=bin/pacer exec bin/demo $(if $(filter-out 0,$(ONCE)),-once)

.PHONY: test
test: build ## Run the tests; needs only Go (PACKAGES and TESTFLAGS narrow it)
	PACER_BINARY='$(CURDIR)/bin/pacer' go test -vet=off -timeout 20m $(TESTFLAGS) $(PACKAGES)
	@missing=$$(PATH='$(TOOLS)':$$PATH; for tool in $(TEST_TOOLS); do command -v $$tool >/dev/null || printf ' %s' $$tool; done); \
	[[ -z $$missing ]] || echo "Skipped the tests that need$$missing: run \`make tools\`."

##@ Checks

.PHONY: vet
vet: ## Run go vet
	go vet $(PACKAGES)
	go vet -C hack/image ./...

.PHONY: lint
lint: golangci-lint ## Run golangci-lint
	GOLANGCI_LINT_CACHE='$(LINT_CACHE)' '$(GOLANGCI_LINT)' run $(PACKAGES)
	cd hack/image && GOLANGCI_LINT_CACHE='$(LINT_CACHE)' '$(GOLANGCI_LINT)' run ./...

.PHONY: race
race: ## Run every test under the race detector; needs a C compiler
	CGO_ENABLED=1 go test -race -vet=off -timeout 40m $(TESTFLAGS) $(PACKAGES)

.PHONY: race-light
race-light: ## The same, for the loops, drivers and sources, without the tests of size
	packages=$$(hack/light-packages.sh); CGO_ENABLED=1 go test -race -short -vet=off -timeout 20m $(TESTFLAGS) $$packages

.PHONY: vuln
vuln: govulncheck ## Look for known vulnerabilities in code that pacer calls; VULNDB names a mirror of Go's database
	'$(TOOLS)/govulncheck' $(if $(VULNDB),-db '$(VULNDB)') .

.PHONY: verify
verify: ## Regenerate, and fail if that changed a file
	hack/unchanged.sh $(MAKE) --no-print-directory generate manifests

##@ Generated files

.PHONY: generate
generate: controller-gen ## Write the deep-copy code, and the references of flags and commands
	'$(CONTROLLER_GEN)' object paths=./api/...
	go test -vet=off ./internal/settings -run '^TestFlagReference$$' -update
	go test -vet=off ./internal/cli -run '^TestCommandReference$$' -update

.PHONY: manifests
manifests: controller-gen ## Write the CRDs, the operator's role and the chart's copies
	'$(CONTROLLER_GEN)' crd paths=./api/... output:crd:dir=config/crd
	'$(CONTROLLER_GEN)' rbac:roleName=pacer paths=./controllers/... paths=./internal/operator output:rbac:dir=config/rbac
	$(MAKE) --no-print-directory chart-files

##@ Tools

TOOL_NAMES := controller-gen golangci-lint $(TEST_TOOLS)

.PHONY: tools
tools: $(TOOL_NAMES) ## Install the pinned tools into bin/tools; needs micromamba

.PHONY: $(TOOL_NAMES) govulncheck
$(TOOL_NAMES) govulncheck:
	@hack/install-tool.sh $@

-include hack/make/*.mk
