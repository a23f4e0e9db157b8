package eventlog

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestAStderrThatNobodyReadsHoldsNothingUp(t *testing.T) {
	reader, stderr := io.Pipe()
	log, _ := Open(Options{}, stderr)
	line := strings.Repeat("x", 1023)
	for range 3 * MaxSpooled / len(line) {
		log.Noise(line)
	}
	log.Close()

	kept := 0
	for lines := bufio.NewScanner(reader); lines.Scan() && !strings.Contains(lines.Text(), "were dropped"); {
		kept += len(lines.Text()) + 1
	}
	if kept < MaxSpooled || kept > 2*MaxSpooled {
		t.Errorf("kept %d bytes", kept)
	}
	_ = reader.Close()
}

func TestALineIsSafeInATerminalAndOmitsWhatIsEmpty(t *testing.T) {
	reader, stderr := io.Pipe()
	log, _ := Open(Options{}, stderr)
	log.Write(Event{Decision: Flagged, Name: "a\x1b[2J\u202e\xff", SuspicionExcerpt: "not asked for"})
	line, _ := bufio.NewReader(reader).ReadString('\n')
	_, rest, _ := strings.Cut(line, `Z",`)
	if want := `"decision":"flagged","requestId":"req-00000001","traceId":"req-00000001","name":"a\u001b[2J\u202e` + "\uFFFD\"}\n"; rest != want {
		t.Errorf("got %s", line)
	}
}
