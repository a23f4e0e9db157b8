PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
COMMANDS := ./dataplane/cmd/agentgate ./controlplane/cmd/agentgated ./cli/cmd/agentctl
# gRPC's tracing pages would keep every method of every type in each program: 3 MB in a shim.
FLAGS := -tags grpcnotrace -ldflags '-s -w -X github.com/agentgate-mcp/agentgate/internal/version.stamped=$(VERSION)'

# The linter and generators for Go are built here, at these versions, on first use. buf comes from npm.
TOOLS ?= $(CURDIR)/.tools
export PATH := $(TOOLS):$(PATH)
golangci-lint.source := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
protoc-gen-go.source := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
protoc-gen-go-grpc.source := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
protoc-gen-connect-go.source := connectrpc.com/connect/v2/cmd/protoc-gen-connect-go@v2.2.0
GENERATORS := $(addprefix $(TOOLS)/,protoc-gen-go protoc-gen-go-grpc protoc-gen-connect-go)

.PHONY: build install dist demo test test-full test-race soak lint generate check-generated bench

build:
	CGO_ENABLED=0 go build $(FLAGS) -o bin/ $(COMMANDS)

install:
	CGO_ENABLED=0 GOBIN='$(PREFIX)/bin' go install $(FLAGS) $(COMMANDS)

PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64
dist:
	rm -rf dist && mkdir -p dist/completions
	CGO_ENABLED=0 GOWORK=off go build -trimpath -o dist/ ./cli/cmd/agentctl
	set -e; for pair in bash:agentctl.bash zsh:_agentctl fish:agentctl.fish powershell:agentctl.ps1; do \
		dist/agentctl completion $${pair%:*} > dist/completions/$${pair#*:}; \
	done
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%_*} name=agentgate_$(VERSION)_$$platform; \
		CGO_ENABLED=0 GOWORK=off GOOS=$$os GOARCH=$${platform#*_} go build -trimpath $(FLAGS) -o dist/$$name/ $(COMMANDS); \
		cp -R LICENSE $(wildcard *.md) docs dist/completions dist/$$name/; \
		(cd dist; if [ $$os = windows ]; then zip -qr $$name.zip $$name; else tar -czf $$name.tar.gz $$name; fi); \
		rm -r dist/$$name; \
	done
	rm -r dist/completions dist/agentctl
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) agentgate_* > checksums.txt

demo: build
	go run ./examples/secret-exfiltration -bin bin

test:
	CGO_ENABLED=0 go test ./... ./e2e/...

# The tests that need Node 26 or Chromium.
test-full: web/node_modules e2e/node_modules
	CGO_ENABLED=0 go test -tags full ./e2e -run "^($$(grep -l '^//go:build.*full' e2e/*_test.go | xargs grep -oh '^func Test[A-Za-z0-9_]*' | cut -c6- | paste -sd'|' -))$$"
	cd web && npm test && npm run test:browser

# E2E_RACE builds the programs under test with the detector too. It makes each wait a second at exit, so more tests run at once.
test-race:
	CGO_ENABLED=1 E2E_RACE=1 go test -race -vet=off -parallel 6 ./... ./e2e

SOAK ?= 10m
soak:
	SOAK=$(SOAK) go test ./e2e -run '^TestSoak$$' -v -timeout 0

bench: build
	go run ./e2e/cmd/bench -bin bin $(BENCH)

lint: $(TOOLS)/golangci-lint web/node_modules
	CGO_ENABLED=0 golangci-lint run --build-tags full ./... ./e2e/...
	web/node_modules/.bin/buf lint
	cd web && npm run check

generate: $(GENERATORS) web/node_modules
	web/node_modules/.bin/buf generate
	cd web && npm run generate && npm run build

check-generated: generate
	@! git status --porcelain -- proto web/src/gen web/dist | grep . || { echo 'These differ from what make generate writes.'; exit 1; }

%/node_modules: %/package-lock.json
	cd $* && npm ci --no-audit --no-fund && touch node_modules

$(TOOLS)/%:
	GOBIN='$(TOOLS)' GOWORK=off go install $($*.source)
