version: v2
plugins:
  - local: protoc-gen-go
    out: proto
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: proto
    opt: paths=source_relative
    types:
      - agentgate.v1.GateService
  - local: protoc-gen-connect-go
    out: proto
    opt: paths=source_relative
    types:
      - agentgate.v1.ControlService
