package relay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// BenchmarkCall includes the round trip to a daemon in this process that does no work.
func BenchmarkCall(b *testing.B) {
	for _, size := range []int{200, 64 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := openRig(b, &pb.Settings{})
			request := framing.Frame{Data: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":{"path":"/a/b"}}}`)}
			reply := framing.Frame{Data: envelope("id", "1", "result", object("content", "["+textBlock(strings.Repeat("some words\n", size/11))+"]"))}
			toServer, toClient := sink(r.toServer), sink(r.toClient)
			b.ReportAllocs()
			for b.Loop() {
				r.x.FromClient(r.ctx, request, Route{Onward: toServer, Back: toClient})
				r.allow(r.asked().GetCall())
				<-r.toServer
				r.x.FromServer(r.ctx, reply, Route{Onward: toClient, Back: toServer})
				<-r.toClient
			}
		})
	}
}
