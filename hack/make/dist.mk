##@ Releasing

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
# Set HELM to use your own in place of the pinned one.
HELM ?=
PREFIX ?= /usr/local
BINDIR = $(DESTDIR)$(PREFIX)/bin

# Helm wants SemVer, which a commit with no tag before it lacks.
CHART_VERSION ?= $(shell sed -E -e 's/^v?([0-9]+\.[0-9]+\.[0-9]+)/\1/' -e t -e 's/^/0.0.0-g/' <<< '$(VERSION)')
# For dpkg and rpm, v1.2.0-rc.1 must come before 1.2.0, and three commits past the tag after it.
PACKAGE_VERSION ?= $(shell sed -E -e 's/^0\.0\.0-/0.0.0+/; s/-([0-9]+-g[0-9a-f]+)/+\1/; s/-dirty/+dirty/; s/^([0-9.]+)-/\1~/; s/-/./g' <<< '$(CHART_VERSION)')
# What is built carries the commit's time, so that building it again gives the same bytes.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 1)

BINARY = $(abspath $(DIST))/pacer_$(VERSION)_
LINUX = $(patsubst linux/%,%,$(filter linux/%,$(PLATFORMS)))
# Set DEBS to a copy of an earlier build's bin/debian to use those packages, and download nothing.
DEBS ?=
IMAGE_TOOL = go run -C hack/image . -dir '$(abspath $(DIST))/images' -version '$(VERSION)'

.PHONY: binaries
binaries:
	mkdir -p '$(DIST)'
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -buildvcs=false -ldflags '$(LDFLAGS)' -o '$(BINARY)'$${platform/\//_} .; \
	done

.PHONY: dist
dist: $(if $(HELM),,helm) $(if $(LINUX),nfpm) ## Write binaries, .deb and .rpm for PLATFORMS, the chart and SHA256SUMS to dist/
	rm -f '$(DIST)'/pacer_*_*_* '$(DIST)'/pacer-*.tgz '$(DIST)/SHA256SUMS'
	$(MAKE) --no-print-directory binaries
	for architecture in $(LINUX); do \
		SOURCE_DATE_EPOCH='$(SOURCE_DATE_EPOCH)' hack/package.sh '$(BINARY)'linux_$$architecture $$architecture '$(PACKAGE_VERSION)'; \
	done
	'$(or $(HELM),$(TOOLS)/helm)' package config/chart --version '$(CHART_VERSION)' --app-version '$(VERSION)' --destination '$(DIST)'
	cd '$(DIST)' && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) pacer_*_*_* pacer-*.tgz > SHA256SUMS

.PHONY: image
image: ## Write the OCI images for the Linux PLATFORMS to dist/images; needs apt-get, but no Docker
	$(if $(DEBS),,for architecture in $(LINUX); do hack/image/fetch.sh $$architecture bin/debian/$$architecture; done)
	$(MAKE) --no-print-directory binaries PLATFORMS='$(addprefix linux/,$(LINUX))'
	$(IMAGE_TOOL) -architectures '$(LINUX)' -binaries '$(BINARY)linux_' -packages '$(abspath $(or $(DEBS),bin/debian))' \
		-epoch '$(SOURCE_DATE_EPOCH)' -revision '$(shell git rev-parse HEAD 2>/dev/null)' build

.PHONY: image-push
image-push: ## Push the images that `make image` wrote, under REGISTRY
	@$(IMAGE_TOOL) -registry '$(REGISTRY)' push

# The checks run as root in a network namespace of their own, where pacer can have its default addresses.
CHECK_ARTIFACTS = go test -tags artifacts -vet=off -count=1 -timeout 20m $(TESTFLAGS) \
	-exec '$(if $(filter 0,$(shell id -u)),,sudo )unshare --net' ./hack/artifacts

.PHONY: check-images
check-images: helm kubectl etcd kube-apiserver haproxy ## Run the built images under runc; needs root, runc, skopeo and umoci
	go test -C hack/image ./...
	$(CHECK_ARTIFACTS) -run '^TestImage' -dist '$(abspath $(DIST))' -version '$(VERSION)'

.PHONY: check-packages
check-packages: nfpm ## Install, upgrade and remove the built packages under systemd; needs root, mmdebstrap and systemd-nspawn
	[[ -f bin/debian/host.tar ]] || { mkdir -p bin/debian; hack/artifacts/make-host.sh bin/debian/host.tar; }
	$(CHECK_ARTIFACTS) -run '^TestPackage' -dist '$(abspath $(DIST))' -version '$(VERSION)'

.PHONY: check-workflows
check-workflows: actionlint ## Lint the GitHub workflows
	'$(TOOLS)/actionlint'

.PHONY: nfpm actionlint
nfpm actionlint:
	@hack/install-tool.sh $@

# Under sudo an existing binary is used, so that nothing is compiled as root.
.PHONY: install
install: $(if $(and $(SUDO_USER),$(wildcard bin/pacer)),,build) ## Install pacer and its kubectl plugin under PREFIX; honours DESTDIR
	install -d '$(BINDIR)'
	install -m 755 bin/pacer '$(BINDIR)/pacer'
	ln -sfn pacer '$(BINDIR)/kubectl-pacer'
	ln -sfn pacer '$(BINDIR)/kubectl_complete-pacer'
