package agentgatev1

import (
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
)

// gRPC clears each buffer that it hands out, and its own pool has no size between
// 32 KiB and 1 MiB. The pool can only be replaced during initialisation.
func init() {
	pool, _ := mem.NewBinaryTieredBufferPool(8, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20) // it fails only for sizes past an int
	experimental.SetDefaultBufferPool(pool)
}
