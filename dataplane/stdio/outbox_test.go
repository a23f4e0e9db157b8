package stdio

import (
	"bytes"
	"io"
	"testing"
	"testing/synctest"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/relay"
)

func TestAFullOutboxHasRoomAgainOnceItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		o := newOutbox(writer, func() framing.Format { return framing.Line })
		o.send(relay.Message{Data: bytes.Repeat([]byte("1"), MaxUnread-1)})
		o.awaitRoom()
		o.send(relay.Message{Data: []byte("2")})
		room := background(o.awaitRoom)
		synctest.Wait()
		select {
		case <-room:
			t.Error("a full outbox has room")
		default:
		}
		go func() {
			<-room
			o.close()
		}()
		if n, err := io.Copy(io.Discard, reader); n != MaxUnread+2 || err != nil {
			t.Errorf("read %d bytes: %v", n, err)
		}
	})
}
