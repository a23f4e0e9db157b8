package command

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const progressRedraw = 200 * time.Millisecond

// progressLine shows how far a long run has come. It draws nothing unless it
// writes to a terminal, and nothing for a run that ends quickly.
type progressLine struct {
	w     io.Writer
	verb  string
	next  time.Time
	drawn bool
}

func writesToTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func newProgressLine(w io.Writer, verb string) *progressLine {
	if !writesToTerminal(w) {
		w = io.Discard
	}
	return &progressLine{w: w, verb: verb, next: time.Now().Add(progressRedraw)}
}

// update takes a total of zero as unknown.
func (p *progressLine) update(done, total uint64) {
	if time.Now().Before(p.next) {
		return
	}
	p.next, p.drawn = time.Now().Add(progressRedraw), true
	if total == 0 {
		fmt.Fprintf(p.w, "\r%s: %d records\x1b[K", p.verb, done)
		return
	}
	fmt.Fprintf(p.w, "\r%s: %d of %d records (%d%%)\x1b[K", p.verb, done, total, 100*done/total)
}

func (p *progressLine) erase() {
	if p.drawn {
		fmt.Fprint(p.w, "\r\x1b[K")
		p.drawn = false
	}
}
