##@ Soak

FIRST ?= 1
SEEDS ?= 200
PARALLEL ?= 6

.PHONY: soak
soak: ## Run the seeded fault test: SEEDS seeds from FIRST, PARALLEL at once
	go run ./hack/soak -first $(FIRST) -seeds $(SEEDS) -parallel $(PARALLEL)
