##@ Soak

SCENARIO ?= estate traffic
FIRST ?= 1
SEEDS ?= 200
PARALLEL ?= 6

.PHONY: soak
soak: haproxy ## Run the seeded fault tests: SEEDS seeds of each SCENARIO from FIRST, PARALLEL at once
	for scenario in $(SCENARIO); do go run ./hack/soak -scenario $$scenario -first $(FIRST) -seeds $(SEEDS) -parallel $(PARALLEL); done
