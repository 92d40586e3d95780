.PHONY: build tools generate test race lint bench dist demo clean test-servers
.DELETE_ON_ERROR:

# Set another seed, or 0 for a random one, to try other cases: make test RAPID_SEED=0
RAPID_SEED ?= 1

# Runs only the benchmarks that match: make bench BENCH=Approval
BENCH ?= .
# SLOW=true adds the baselines that take minutes, and SEED repeats a run's inputs: make bench SLOW=true SEED=7
SLOW ?= false

# What `make dist` builds. Each platform takes minutes the first time: make dist PLATFORMS=linux/amd64 VERSION=1.2.3
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
VERSION := $(shell sed -n 's/^var version = "\(.*\)"/\1/p' units/library.go)
DIST := dist
DIST_ENV := CGO_ENABLED=0 GOFLAGS=-trimpath

KUBE_PACKAGES := kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
LINT_PACKAGE := golangci-lint=2.12.2
traefik_PACKAGE := traefik=3.7.1
actionlint_PACKAGE := actionlint=1.7.12
POSTGRES_PACKAGE := postgresql=18.6

installed = $(shell command -v $(1) 2>/dev/null)
conda_install = micromamba create --yes --quiet --root-prefix "$(CURDIR)/.tools/mamba" --prefix "$(CURDIR)/$(1)" \
	--override-channels --channel conda-forge $(2)

GO_BUILD := go build "-ldflags=-s -w" -o bin/ ./cmd/...

build:
	$(GO_BUILD)

# Each tool is built from its own module under tools/.
tools: .tools/bin/pulumi .tools/bin/pulumi-resource-kubernetes .tools/bin/pulumi-language-yaml

.tools/bin/pulumi: tools/pulumi/go.mod
	@echo "Building the Pulumi CLI from source. The first time, this downloads its modules and takes about five minutes on two cores."
	@cd tools/pulumi && version=$$(go list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3) && \
		go build -o ../../$@ -ldflags "-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$${version#v}" \
			github.com/pulumi/pulumi/pkg/v3/cmd/pulumi

.tools/bin/pulumi-resource-kubernetes: tools/kubernetes/go.mod tools/kubernetes/main.go
	@echo "Building Pulumi's Kubernetes provider from source. The first time, this takes about eight minutes on two cores."
	go build -C tools/kubernetes -o ../../$@ .

.tools/bin/pulumi-language-yaml: tools/yaml/go.mod
	go build -C tools/yaml -o ../../$@ github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml

generate:
	go generate ./schemas
	cd examples/library && go mod tidy && go generate ./...

# Go's test cache sees neither the seed nor the programs that tests build and start, hence -count=1.
# The test of `go install` stays offline, so it needs the go.mod files that `go mod graph` fetches.
test: tools test-servers
	go mod graph >/dev/null
	RAPID_SEED=$(RAPID_SEED) RAPID_NOFAILFILE=true go test -count=1 -parallel 4 -timeout 60m ./...

# Builds the tests and the three programs with the race detector. The first time, that compiles everything again.
# The tests under a memory cap are left to `make test`, as the detector's own memory does not fit in it.
race: tools test-servers
	go mod graph >/dev/null
	GOFLAGS="$$(go env GOFLAGS) -race" RAPID_SEED=$(RAPID_SEED) RAPID_NOFAILFILE=true go test -count=1 -parallel 4 -timeout 2h -skip Under512MiB ./...

# A test whose server is missing skips, and says what to install. BIND, Knot, wg, jq, OpenSSL and Chromium come from the
# system's packages, as .ci/run shows.
test-servers:
ifneq ($(call installed,micromamba),)
ifeq ($(and $(call installed,kube-apiserver),$(call installed,etcd),$(call installed,kubectl)),)
test-servers: .tools/kube/bin/kube-apiserver
endif
ifeq ($(or $(call installed,initdb),$(wildcard /usr/lib/postgresql/*/bin/initdb)),)
test-servers: .tools/postgres/bin/initdb
endif
test-servers: $(foreach name,traefik actionlint,$(if $(call installed,$(name)),,.tools/bin/$(name)))
endif

.tools/kube/bin/kube-apiserver:
	$(call conda_install,.tools/kube,$(KUBE_PACKAGES))

.tools/postgres/bin/initdb:
	$(call conda_install,.tools/postgres,$(POSTGRES_PACKAGE))

.tools/bin/traefik .tools/bin/actionlint: .tools/bin/%:
	$(call conda_install,.tools/$*,$($*_PACKAGE))
	mkdir -p $(@D) && ln -sf ../$*/bin/$* $@

# With micromamba, the pinned version; without it, the one on PATH.
LINTER := $(if $(call installed,micromamba),.tools/lint/bin/golangci-lint)

# The cache records absolute paths. One shared with another checkout would report that checkout's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: $(LINTER)
	$(or $(LINTER),golangci-lint) run ./...
	$(or $(LINTER),golangci-lint) fmt --diff tools

.tools/lint/bin/golangci-lint:
	$(call conda_install,.tools/lint,$(LINT_PACKAGE))

bench: tools test-servers
	go test ./internal/bench -run '^$$' -bench '$(value BENCH)' -benchtime 1x -timeout 2h -slow=$(SLOW) $(if $(SEED),-seed=$(SEED))

dist:
	$(DIST_ENV) sh scripts/dist.sh "$(DIST)" "$(VERSION)" $(PLATFORMS)

# It does not go through build, to which the editor adds steps that need npm.
demo: .tools/bin/pulumi
	@echo "Building metrostate and its two Pulumi plugins. The first time, this takes a few minutes."
	@$(GO_BUILD)
	@sh scripts/demo.sh

# .tools stays, as it is slow to build again.
clean:
	rm -rf bin dist .demo editor/bundle/app

-include editor/editor.mk
