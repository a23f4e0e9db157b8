package relay

import (
	"testing"

	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const callOfT = `{"id":1,"method":"tools/call","params":{"name":"t"}}`

func TestAListWithNoEndIsGivenUpOn(t *testing.T) {
	r := newRig(t, &pb.Settings{HasPins: true})
	r.client(callOfT)
	for range gateclient.MaxPages + 1 {
		r.server(`{"id":%s,"result":{"tools":[],"nextCursor":"more"}}`, r.expect(r.toServer, "tools/list").Get("id").Raw())
	}
	r.expect(r.toClient, `"id":1`, "has no end")
}

func TestAListThatNeverComesIsGivenUpOn(t *testing.T) {
	r := newRig(t, &pb.Settings{HasPins: true})
	r.client(callOfT)
	r.expect(r.toServer, "tools/list")
	r.expect(r.toClient, `"id":1`, "did not answer within 15 s")
}
