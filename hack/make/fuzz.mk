##@ Fuzzing

FUZZTIME ?= 1m

# go test -fuzz would instrument Kubernetes as well, which takes minutes and guides nothing.
.PHONY: fuzz
fuzz: ## Run each fuzz target for FUZZTIME
	@git grep --only-matching '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		dir=$$(dirname "$$file"); echo "$$target in $$dir"; \
		go test -vet=off -c -gcflags=-d=libfuzzer -o bin/fuzz.test "./$$dir"; \
		(cd "$$dir" && '$(CURDIR)/bin/fuzz.test' -test.run '^$$' -test.fuzz "^$$target\$$" -test.fuzztime $(FUZZTIME) -test.fuzzcachedir '$(CURDIR)/bin/fuzz' </dev/null); \
	done
