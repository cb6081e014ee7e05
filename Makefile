export CGO_ENABLED := 0
# The compiler and the linter finish sooner if they collect their garbage less often.
export GOGC ?= 300
# A shared cache replays findings under the paths of another checkout, where nolint comments cannot be read.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X terraform-resource/pkg/internal/concourse.Release=$(VERSION)

.PHONY: build demo tools lint test-bin before-tests test test-all test-race test-faults bench docs clean

build: ## Build check, in and out into bin/
	go build -trimpath -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

demo: build ## Run put, get and check on examples/quickstart
	@examples/quickstart/run.sh bin

tools: ## Install the pinned engines, providers, servers, linter and conftest into .tools/
	go run ./ci/tools

lint: tools ## Run go vet and golangci-lint
	go vet ./...
	.tools/bin/golangci-lint run ./...

# The harness would build these too, but once for each package.
TEST_BIN := $(CURDIR)/.tools/test-bin
GO_TEST := TF_RESOURCE_TEST_BIN='$(or $(TF_RESOURCE_TEST_BIN),$(TEST_BIN))' go test -vet=off -count=1

test-bin:
	go build -ldflags='-s -w' -o '$(TEST_BIN)/' ./cmd/...

# Installing the tools mostly waits for the network, so the compiler works meanwhile.
before-tests:
	@$(MAKE) --no-print-directory --jobs=2 lint test-race

test: before-tests ## Lint, then run the tests, each on one of its engines
	TF_RESOURCE_TEST_SAMPLE=1 $(GO_TEST) -timeout 30m ./...

test-all: before-tests ## The same, on all the engines, and with the slowest scripts
	$(GO_TEST) -timeout 60m ./...

# The race detector needs cgo, and so a C compiler. The binaries that we ship need neither.
# It compiles every dependency anew, which takes half as long without inlining and debug information.
test-race: tools test-bin ## Run the tests of pkg/resource, which call the steps in process, under the race detector
	@command -v $(firstword $(shell go env CC)) >/dev/null || { echo 'The race detector needs a C compiler: install gcc, or set CC.' >&2; exit 1; }
	CGO_ENABLED=1 $(GO_TEST) -race -gcflags='all=-l -dwarf=false' ./pkg/resource

test-faults: tools ## Run every injected fault and all 50 aborts, not a sample
	go test -count=1 -timeout 180m -v ./test/faults -all

bench: build tools ## Measure against the bare engine, and against PEER_DIR if it is set
	go run ./test/bench $(BENCH)

docs: ## Write the schema and the reference tables from the definitions of the keys
	go test ./pkg/internal/config -run TestGenerated -update

clean:
	rm -rf bin dist .tools

include ci/release.mk
