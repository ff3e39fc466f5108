##@ A newer HAProxy

NEW_HAPROXY ?=

.PHONY: test-new-haproxy
test-new-haproxy: ## Run the HAProxy driver's tests on Debian unstable's HAProxy, or on NEW_HAPROXY
	$(if $(NEW_HAPROXY),,hack/install-new-haproxy.sh)
	TEST_HAPROXY='$(abspath $(or $(NEW_HAPROXY),bin/new-haproxy/haproxy))' go test -vet=off $(TESTFLAGS) ./haproxy/...
