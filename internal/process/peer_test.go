//go:build !windows

package process_test

import (
	"net"
	"os"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/process"
)

func TestPeerOfALoopbackConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	far, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	near, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	var peers process.Peers
	if got := peers.Of(near); got.PID != os.Getpid() {
		t.Errorf("the peer is %+v, not this process", got)
	}
	far.Close()
	if got := peers.Of(near); got.PID != 0 {
		t.Errorf("a closed socket is held by %+v", got)
	}
}
