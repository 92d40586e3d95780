.PHONY: build tools generate test lint bench demo clean test-servers
.DELETE_ON_ERROR:

# Set another seed, or 0 for a random one, to try other cases: make test RAPID_SEED=0
RAPID_SEED ?= 1

KUBE_PACKAGES := kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
LINT_PACKAGE := golangci-lint=2.12.2

installed = $(shell command -v $(1) 2>/dev/null)
conda_install = micromamba create --yes --quiet --root-prefix "$(CURDIR)/.tools/mamba" --prefix "$(CURDIR)/$(1)" \
	--override-channels --channel conda-forge $(2)

build:
	go build -o bin/ ./cmd/...

# Each tool is built from its own module under tools/. A Pulumi plugin gets a rule like pulumi's, and a place in this list.
TOOLS := .tools/bin/pulumi

tools: $(TOOLS)

.tools/bin/pulumi: tools/pulumi/go.mod
	@echo "Building the Pulumi CLI from source. The first time, this downloads its modules and takes about five minutes on two cores."
	@cd tools/pulumi && version=$$(go list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3) && \
		go build -o ../../$@ -ldflags "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$${version#v}" \
			github.com/pulumi/pulumi/pkg/v3/cmd/pulumi

generate:
	go generate ./schemas

# Go's test cache sees neither the seed nor the programs that tests build and start, hence -count=1.
test: tools test-servers
	RAPID_SEED=$(RAPID_SEED) RAPID_NOFAILFILE=true go test -count=1 -timeout 60m ./...

# A test whose server is missing skips, and says what to install. BIND and Knot come from the system's packages.
test-servers:
ifneq ($(call installed,micromamba),)
ifeq ($(and $(call installed,kube-apiserver),$(call installed,etcd),$(call installed,kubectl)),)
test-servers: .tools/kube/bin/kube-apiserver
endif
endif

.tools/kube/bin/kube-apiserver:
	$(call conda_install,.tools/kube,$(KUBE_PACKAGES))

# With micromamba, the pinned version; without it, the one on PATH.
LINTER := $(if $(call installed,micromamba),.tools/lint/bin/golangci-lint)

lint: $(LINTER)
	$(or $(LINTER),golangci-lint) run ./...
	$(or $(LINTER),golangci-lint) fmt --diff tools

.tools/lint/bin/golangci-lint:
	$(call conda_install,.tools/lint,$(LINT_PACKAGE))

bench: build tools
	go run ./internal/bench

demo: .tools/bin/pulumi
	@echo "Building metrostate and its two Pulumi plugins. The first time, this takes a few minutes."
	@$(MAKE) --no-print-directory build
	@sh scripts/demo.sh

# .tools stays, as it is slow to build again.
clean:
	rm -rf bin dist .demo
