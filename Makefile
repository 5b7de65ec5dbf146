# macOS has make 3.81, which ignores .SHELLFLAGS. So no recipe counts on -e or pipefail.
SHELL := bash
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
# Targets share one cluster.
.NOTPARALLEL:

BIN := $(CURDIR)/.bin
PARTS := $(BIN)/parts
export PATH := $(BIN):$(PATH)
# A shared cache replays findings under another checkout's paths, and misses their nolint comments once that is gone.
export GOLANGCI_LINT_CACHE := $(BIN)/lint-cache

# tests/go.mod pins Helm 3, and tests/tools/go.mod pins kind, kubectl and metrics-server.
CLUSTER_TOOLS := $(BIN)/helm $(BIN)/kind $(BIN)/kubectl
BUILD_TOOL := CGO_ENABLED=0 go -C tests/tools build
KUBECTL_VERSION := v1$(shell sed -n 's|.*k8s.io/kubectl v0||p' tests/tools/go.mod)

# tests/tools/flux/go.mod pins Flux, which needs a newer Go. Without inlining and debug data it compiles sooner.
FLUX_GO := GOTOOLCHAIN=go1.27.3 CGO_ENABLED=0 go -C tests/tools/flux
FLUX_FLAGS := -gcflags 'all=-l -dwarf=false' -ldflags '-s -w'
FLUX_MODULES := github.com/fluxcd/helm-controller github.com/fluxcd/source-controller

# Each list is one conda-forge environment. Its stamp names the pins, so that a change installs it again.
LINTERS := actionlint=1.7.12 chart-testing=3.14.0 golangci-lint=2.12.2 kubernetes-helm=4.2.0 shellcheck=0.11.0 yamale=6.1.0 yamllint=1.38.0
TRAEFIK := traefik=3.7.1
POSTGRES := postgresql=18.6
DOTNET := dotnet-sdk=10.0.100 dotnet-aspnetcore=10.0.0 openssl=3
TEXT_TOOLS := jq=1.8.2 util-linux=2.42.2
ARGOCD_VERSION := 3.4.3
ARGOCD := argocd-cli=$(ARGOCD_VERSION) redis-server=8.8.0 socat=1.8.1.3
stamp = $(1)/pins-$(firstword $(shell echo $(2) | cksum))
LINTERS_STAMP := $(call stamp,$(BIN)/conda,$(LINTERS))
TRAEFIK_STAMP := $(call stamp,$(PARTS)/traefik,$(TRAEFIK))
POSTGRES_STAMP := $(call stamp,$(PARTS)/postgres,$(POSTGRES))
DOTNET_STAMP := $(call stamp,$(PARTS)/dotnet,$(DOTNET))
TEXT_TOOLS_STAMP := $(call stamp,$(PARTS)/text,$(TEXT_TOOLS))
ARGOCD_STAMP := $(call stamp,$(PARTS)/argocd,$(ARGOCD))
# All but metrics-server, which is slow to compile and which only a long test uses.
E2E_PARTS := $(TRAEFIK_STAMP) $(POSTGRES_STAMP) $(TEXT_TOOLS_STAMP) $(BIN)/dotnet $(PARTS)/prometheus/unpacked

SCRIPTS := .ci/run tests/dotnet/dotnet tests/gitops/run-argocd tests/kind/cluster tests/kind/debian-unpack tests/kind/demo $(wildcard tests/kind/offline/*)

CLUSTER := tests/kind/cluster
LOAD_IMAGES := go -C tests run ./internal/images
# $(call on_cluster,COMMAND) runs COMMAND with the cluster up and the test images loaded.
on_cluster = $(CLUSTER) run $(SHELL) -ec '$(LOAD_IMAGES); $(1)'
CLUSTER_TEST := go -C tests test -tags cluster -count=1 -v -parallel 6
FAULTS := 200
EVENTS := 30
SEED := 1
export RUN

need = command -v $(1) >/dev/null || { echo "$(1) is missing: $(2)" >&2; exit 1; }

# $(call conda,PACKAGES,PROGRAMS) installs an environment beside its stamp, and links the programs into .bin.
define conda
@$(call need,micromamba,it installs the pinned tools; see https://mamba.readthedocs.io)
rm -rf $(@D)
micromamba create --quiet --yes --prefix $(@D) --override-channels --channel conda-forge $(1)
$(foreach program,$(2),ln -sf $(@D)/bin/$(program) $(BIN)/$(program) &&) touch $@
endef

.PHONY: help test lint ct-install e2e e2e-long gitops soak bench demo package generate tools parts need-go cluster-up cluster-down images clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo
	@echo "A target that needs a cluster reuses a running one. Otherwise it starts one and takes it down at the end."
	@echo "KUBERNETES chooses another version for it, as in: make e2e KUBERNETES=1.30.3"

# One core for each package: Go 1.26's race detector can crash when two threads run the timers of one synctest bubble.
test: need-go ## Unit and chart tests, with the race detector; needs no cluster
	go test -race -cpu 1 ./...
	go -C sample/billing test -race ./...
	go -C tests test -race -count=1 ./...

lint: tools ## Build and lint the Go code, scripts, workflows and chart
	go build ./...
	go -C sample/billing build -o /dev/null ./...
	go -C tests build ./...
	golangci-lint run ./...
	cd sample/billing && golangci-lint run ./...
	cd tests && golangci-lint run --build-tags cluster ./...
	cd tests/tools && CGO_ENABLED=0 golangci-lint run ./...
	shellcheck $(SCRIPTS)
	actionlint
	ct lint --config ct.yaml

ct-install: tools ## Install and test the chart with each ci/*-values.yaml
	$(call on_cluster,ct install --config ct.yaml)

e2e: tools $(E2E_PARTS) ## Tests on a real cluster and against .NET, but for those named TestLong...; RUN=regexp picks some
	$(CLUSTER_TEST) -run "$$RUN" ./dotnet/...
	$(call on_cluster,$(CLUSTER_TEST) -timeout 30m -skip ^TestLong -run "$$RUN" ./kind)

e2e-long: tools parts ## The tests named TestLong..., which drain or kill nodes or mostly wait; RUN=regexp picks some
	$(call on_cluster,$(CLUSTER_TEST) -timeout 1h -run "$$LONG_RUN" ./kind)
e2e-long: export LONG_RUN = ^TestLong.*($(subst TestLong,,$(value RUN)))

gitops: $(CLUSTER_TOOLS) $(PARTS)/argocd/crds.yaml $(PARTS)/flux/crds.yaml ## Tests under real Argo CD and Flux; RUN=regexp picks some; needs Linux
	$(CLUSTER) run $(CLUSTER_TEST) -parallel 16 -timeout 20m -run "$$RUN" ./gitops

soak: tools $(E2E_PARTS) ## Simulated histories, chart properties, FAULTS faults and EVENTS billing events; SEED changes the last three
	go test ./runtime/leader/lease -v -timeout 1h -run TestSimulation -histories 10000
	go -C tests test -count=1 -timeout 1h ./chart -seed $(CHART_SEED)
	$(call on_cluster,$(CLUSTER_TEST) -timeout 2h -run FaultMix ./kind -faults $(FAULTS) -seed $(SEED); \
		$(CLUSTER_TEST) -timeout 1h -run TestLongBillingSoak ./kind -events $(EVENTS) -seed $(SEED))
# `make test` has tried seed 1, so unless SEED is given the chart gets 0, which is a random one.
soak: CHART_SEED = $(if $(filter file,$(origin SEED)),0,$(SEED))

bench: tools $(E2E_PARTS) ## Measure against the peers; ARGS are passed on
	$(call on_cluster,go -C tests run ./bench $(ARGS))

demo: cluster-up ## Install the sample and show what it does; needs only Go and Docker, and leaves the cluster up
	$(LOAD_IMAGES) -sample
	@$(CLUSTER) run tests/kind/demo

package: $(BIN)/helm ## Write the chart's archive to dist/
	$(BIN)/helm package charts/xihan-app --destination dist

generate: need-go ## Rewrite the chart's schema and values reference from values.yaml and values.rules.yaml
	go -C tests test -count=1 ./chart -run TestGenerated -update

cluster-up: $(CLUSTER_TOOLS) ## Start a cluster for the other targets to reuse
	$(CLUSTER) up

images: cluster-up ## Start a cluster, then build and load the sample's and the tests' images
	$(LOAD_IMAGES)

cluster-down: ## Take the cluster down
	$(CLUSTER) down

clean: cluster-down ## Take the cluster down and delete the tools and packages
	rm -rf .bin dist

tools: $(LINTERS_STAMP) $(CLUSTER_TOOLS) ## Install kind, kubectl, Helm 3 and 4 and the linters into .bin/

parts: $(E2E_PARTS) $(PARTS)/metrics-server ## Install Traefik, PostgreSQL, .NET, Prometheus, metrics-server, jq and column; needs Debian or Ubuntu

need-go:
	@$(call need,go,see https://go.dev/doc/install)

# Go leaves a binary that is up to date alone, so each is touched.
$(BIN)/helm: tests/go.mod | need-go
	go -C tests build -o $@ helm.sh/helm/v3/cmd/helm
	@touch $@

$(BIN)/kind: tests/tools/go.mod | need-go
	$(BUILD_TOOL) -o $@ sigs.k8s.io/kind
	@touch $@

$(BIN)/kubectl: tests/tools/go.mod tests/tools/kubectl/main.go | need-go
	$(BUILD_TOOL) -ldflags '-s -w -X k8s.io/component-base/version.gitVersion=$(KUBECTL_VERSION)' -o $@ ./kubectl
	@touch $@

$(PARTS)/metrics-server: tests/tools/go.mod | need-go
	$(BUILD_TOOL) -ldflags '-s -w' -o $@ sigs.k8s.io/metrics-server/cmd/metrics-server
	@touch $@

$(LINTERS_STAMP):
	$(call conda,$(LINTERS),actionlint ct golangci-lint shellcheck yamale yamllint)
	ln -sf conda/bin/helm $(BIN)/helm4

$(TRAEFIK_STAMP):
	$(call conda,$(TRAEFIK))

$(POSTGRES_STAMP):
	$(call conda,$(POSTGRES))

$(DOTNET_STAMP):
	$(call conda,$(DOTNET))

$(TEXT_TOOLS_STAMP):
	$(call conda,$(TEXT_TOOLS),jq column)

$(ARGOCD_STAMP):
	$(call conda,$(ARGOCD))

# conda-forge has the program, and only the Go module has its CRDs.
$(PARTS)/argocd/crds.yaml: MODULE = github.com/argoproj/argo-cd/v3@v$(ARGOCD_VERSION)
$(PARTS)/argocd/crds.yaml: $(ARGOCD_STAMP) | need-go
	go -C / mod download $(MODULE)
	for kind in application appproject; do echo --- && cat "$$(go -C / list -m -f '{{.Dir}}' $(MODULE))/manifests/crds/$$kind-crd.yaml"; done >$@

$(PARTS)/flux/crds.yaml: tests/tools/flux/go.mod | need-go
	$(FLUX_GO) build $(FLUX_FLAGS) -o $(@D)/ $(FLUX_MODULES)
	$(FLUX_GO) list -m -f '{{.Dir}}' $(FLUX_MODULES) | while read -r dir; do cat "$$dir"/config/crd/bases/*.yaml; done >$@

$(BIN)/dotnet: tests/dotnet/dotnet $(DOTNET_STAMP)
	cp $< $@

# conda-forge's Prometheus has no promtool. Debian 12 has both in one package, and later releases have two.
$(PARTS)/prometheus/unpacked:
	tests/kind/debian-unpack $(@D) '?or(?exact-name(prometheus),?exact-name(promtool))'
	ln -sf parts/prometheus/usr/bin/promtool $(BIN)/promtool
	@touch $@
