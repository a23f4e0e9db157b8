package socket

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLongPathAndPeer(t *testing.T) {
	folder := filepath.Join(t.TempDir(), strings.Repeat("long ", 40)+"name")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(folder, "gate.sock")
	l, err := Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	client, err := Dial(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	if got := server.RemoteAddr(); got != (Peer{os.Getpid()}) {
		t.Errorf("peer = %v, want this process", got)
	}
	_ = l.Close()
	if _, err := os.Lstat(path); err == nil {
		t.Error("the socket outlived its listener")
	}
}
