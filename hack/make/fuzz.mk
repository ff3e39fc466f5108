##@ Fuzzing

FUZZTIME ?= 1m
CHECKS ?= 5000

# go test -fuzz would instrument Kubernetes as well, which takes minutes and guides nothing.
.PHONY: fuzz
fuzz: properties ## Run each fuzz target for FUZZTIME, after `make properties`
	@git grep --only-matching '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		dir=$$(dirname "$$file"); echo "$$target in $$dir"; \
		go test -vet=off -c -gcflags=-d=libfuzzer -o bin/fuzz.test "./$$dir"; \
		(cd "$$dir" && '$(CURDIR)/bin/fuzz.test' -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzztime $(FUZZTIME) -test.fuzzcachedir '$(CURDIR)/bin/fuzz' </dev/null); \
	done

.PHONY: properties
properties: ## Run each property test on CHECKS new cases
	RAPID_SEED=0 RAPID_CHECKS=$(CHECKS) go test -vet=off -count=1 -timeout 2h $$(git grep -l pgregory.net/rapid -- '*_test.go' | sed -E 's|(.*)/.*|./\1|' | sort -u)
