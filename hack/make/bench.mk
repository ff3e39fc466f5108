##@ Performance

BENCHFLAGS ?=

.PHONY: bench
bench: build ## Measure bin/pacer against the simulators; needs Linux (BENCHFLAGS=-h lists the choices)
	@PACER_BINARY=bin/pacer go run ./hack/bench $(BENCHFLAGS)
