version: v2
clean: true
inputs:
  - directory: ../proto
    exclude_paths:
      - ../proto/agentgate/v1/gate.proto
plugins:
  - local: protoc-gen-es
    out: src/gen
    opt: target=ts
