##@ Releasing

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
# Set HELM to use your own in place of the pinned one.
HELM ?=
PREFIX ?= /usr/local
BINDIR = $(DESTDIR)$(PREFIX)/bin

# Helm wants SemVer, which a commit with no tag before it lacks.
CHART_VERSION ?= $(shell sed -E -e 's/^v?([0-9]+\.[0-9]+\.[0-9]+)/\1/' -e t -e 's/^/0.0.0-g/' <<< '$(VERSION)')

.PHONY: dist
dist: $(if $(HELM),,helm) ## Write binaries for PLATFORMS, the chart and SHA256SUMS to dist/
	mkdir -p '$(DIST)'
	rm -f '$(DIST)'/pacer_*_*_* '$(DIST)'/pacer-*.tgz '$(DIST)/SHA256SUMS'
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '$(LDFLAGS)' -o '$(DIST)/pacer_$(VERSION)_'$${platform/\//_} .; \
	done
	'$(or $(HELM),$(TOOLS)/helm)' package config/chart --version '$(CHART_VERSION)' --app-version '$(VERSION)' --destination '$(DIST)'
	cd '$(DIST)' && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) pacer_*_*_* pacer-*.tgz > SHA256SUMS

# Under sudo an existing binary is used, so that nothing is compiled as root.
.PHONY: install
install: $(if $(and $(SUDO_USER),$(wildcard bin/pacer)),,build) ## Install pacer and its kubectl plugin under PREFIX; honours DESTDIR
	install -d '$(BINDIR)'
	install -m 755 bin/pacer '$(BINDIR)/pacer'
	ln -sfn pacer '$(BINDIR)/kubectl-pacer'
	ln -sfn pacer '$(BINDIR)/kubectl_complete-pacer'
