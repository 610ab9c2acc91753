# `make help` lists the targets.

GOLANGCI_LINT := bin/golangci-lint-v2.15.0
APIDIFF       := bin/apidiff-v0.0.0-20261121134650-e1094eeca1b5
SIM           := bin/sim
BASE_SIM      := bin/sim-$(or $(BASE),f0da15a)

.PHONY: help build test race lint gate defects defects-generated mutants test-programs test-clients test-cluster test-overlay
.PHONY: bench apicheck generate clean

help:
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | expand -t 16

build: ## build bin/sim
	go build -o $(SIM) ./cmd/sim

test: ## run every test, fetching envtest's binaries if need be
	go test -timeout 30m ./...

race: ## run the tests of the concurrent packages under the race detector
	go test -race -timeout 30m ./fakearm/... ./harness ./harness/internal/gateway ./harness/internal/scheduler \
		./cmd/sim/internal/campaign ./cmd/sim/internal/serve ./cmd/sim/internal/worker

lint: $(GOLANGCI_LINT) ## run golangci-lint, go vet and go build on everything
	go build ./...
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd examples/address-operator && go vet ./... && $(CURDIR)/$(GOLANGCI_LINT) run ./...

gate: build ## run the catalog, the regressions, the baseline and a bounded exploration
	.ci/gate $(SIM)

defects: build ## check that every defect fails its scenario, for the stated reason
	go run ./cmd/sim/internal/defectcheck $(SIM)

defects-generated: build ## measure what generated workloads take to find each defect; CI does not run this
	go run ./cmd/sim/internal/defectcheck -generate $(SIM)

mutants: ## measure how many mechanical bugs generated workloads catch; MUTANTS='-sample 7' draws others
	go run ./cmd/sim/internal/mutants $(MUTANTS)

test-programs: build ## run real binaries: the example operator, Cluster API's manager and others; RUNS=100 tries more replays
	go test -tags programs -count=1 -timeout 60m ./cmd/sim/internal/acceptance -sim $(CURDIR)/$(SIM) -runs $(or $(RUNS),3)

test-clients: build ## try the fake and the timeline with real clients
	.ci/test-clients $(SIM)
	.ci/test-timeline $(SIM)

test-cluster: ## compare the simulated cluster with a real kube-apiserver and kube-controller-manager
	.ci/test-cluster

test-overlay: build ## check that upstream's own mover replays under `sim overlay`; this rebuilds everything
	go test -overlay="$$($(SIM) overlay)" -timeout 30m -run TestClusterctlReplaysWithTheOverlay ./scenarios/internal/engine -pinned

bench: build $(BASE_SIM) ## measure speed, memory and scale; BENCH='-only speed' narrows it
	go test -run '^$$' -bench . ./fakearm/... ./cmd/sim/internal/serve
	go run ./cmd/sim/internal/bench -base $(BASE_SIM) $(BENCH) $(SIM)

apicheck: $(APIDIFF) ## fail if the exported Go API breaks programs written against BASE=COMMIT
	.ci/apicheck $(APIDIFF) "$(BASE)"

generate: ## regenerate CRDs and deep copies
	go generate ./...

clean: ## remove what was built
	rm -rf bin out

bin/sim-%:
	tree=$$(mktemp -d) && trap 'rm -rf "$$tree"' EXIT && git archive $* | tar -x -C "$$tree" && go build -C "$$tree" -o $(CURDIR)/$@ ./cmd/sim

bin/golangci-lint-%:
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*
	mv bin/golangci-lint $@

bin/apidiff-%:
	GOBIN=$(CURDIR)/bin go install golang.org/x/exp/cmd/apidiff@$*
	mv bin/apidiff $@
