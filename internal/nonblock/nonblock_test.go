package nonblock

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

func TestMoreThanAPipeHoldsArrivesWhole(t *testing.T) {
	sent := bytes.Repeat([]byte("0123456789"), 100_000)
	for _, blocking := range []bool{false, true} {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		if blocking {
			r.Fd()
			w.Fd()
		}
		go func() {
			output := File(w)
			if n, err := output.Write(sent); n != len(sent) || err != nil {
				t.Errorf("wrote %d bytes: %v", n, err)
			}
			_ = output.Close()
		}()
		input := File(r)
		if got, err := io.ReadAll(input); errors.Join(err, input.Close()) != nil || !bytes.Equal(got, sent) {
			t.Errorf("blocking %t: read %d bytes: %v", blocking, len(got), err)
		}
	}
}

func TestAConnectionFailsAsAnyOtherDoes(t *testing.T) {
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	far, err := net.Dial("tcp", plain.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	near, err := Listener(plain).Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	_ = near.SetReadDeadline(time.Unix(1, 0))
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("past its deadline, a read gives %v", err)
	}
	_ = near.SetReadDeadline(time.Time{})
	_ = far.(*net.TCPConn).SetLinger(0)
	_ = far.Close()
	if _, err := near.Read(make([]byte, 1)); !errors.As(err, new(*net.OpError)) {
		t.Errorf("after a reset, a read gives %v", err)
	}
}
