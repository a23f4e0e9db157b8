PREFIX ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
COMMANDS := ./dataplane/cmd/agentgate ./controlplane/cmd/agentgated ./cli/cmd/agentctl
LDFLAGS := -s -w -X github.com/agentgate-mcp/agentgate/internal/version.stamped=$(VERSION)

# Linters and generators are built here, at these versions, on first use.
TOOLS ?= $(CURDIR)/.tools
export PATH := $(TOOLS):$(PATH)
buf.source := github.com/bufbuild/buf/cmd/buf@v1.75.0
golangci-lint.source := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
protoc-gen-go.source := google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
protoc-gen-go-grpc.source := google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
protoc-gen-connect-go.source := connectrpc.com/connect/cmd/protoc-gen-connect-go@v1.21.1
GENERATORS := $(addprefix $(TOOLS)/,buf protoc-gen-go protoc-gen-go-grpc protoc-gen-connect-go)

.PHONY: build install demo test test-full soak lint generate bench

build:
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/ $(COMMANDS)

install:
	CGO_ENABLED=0 GOBIN='$(PREFIX)/bin' go install -ldflags '$(LDFLAGS)' $(COMMANDS)

demo: build
	go run ./examples/secret-exfiltration -bin bin

test:
	CGO_ENABLED=0 go test ./... ./e2e/...

SOAK ?= 10m
soak:
	SOAK=$(SOAK) go test ./e2e -run '^TestSoak$$' -v -timeout 0

bench: build
	go run ./e2e/cmd/bench -bin bin $(BENCH)

lint: $(TOOLS)/golangci-lint $(TOOLS)/buf
	golangci-lint run ./... ./e2e/...
	buf lint

generate: $(GENERATORS)
	buf generate

$(TOOLS)/%:
	GOBIN='$(TOOLS)' GOWORK=off go install $($*.source)
