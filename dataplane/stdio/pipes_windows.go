package stdio

import (
	"io"
	"os"
)

// clientPipes are this process's standard input and output.
type clientPipes struct {
	input, output *os.File
	restore       func()
}

func openClientPipes() clientPipes { return clientPipes{os.Stdin, os.Stdout, func() {}} }

func (c clientPipes) streams() (io.Reader, io.WriteCloser) { return c.input, c.output }

// listens cannot tell here; the first write that fails does.
func (clientPipes) listens() bool { return true }
