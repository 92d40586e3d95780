# Regenerates the Metropolis messages: run `buf generate` in this folder.
version: v2
inputs:
  - directory: ../../providers/metropolis/proto
plugins:
  - local: [go, tool, protoc-gen-go]
    out: ../../providers/metropolis/proto
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: ../../providers/metropolis/proto
    opt: paths=source_relative
