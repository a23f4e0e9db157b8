package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// MaxWatchedFiles is how many files one connection watches: the latest ones.
const MaxWatchedFiles = 256

// settleTime is how long a file must be left alone before it is taken as saved.
const settleTime = 50 * time.Millisecond

// A watcher puts values back when another program, such as a client's own editor,
// writes their placeholders into the file that they came from. It starts with the
// first file, and watches folders because editors save by renaming.
type watcher struct {
	report  func(*pb.Report)
	restore func(file string, content []byte) (restored []byte, count int)

	mu     sync.Mutex
	events *fsnotify.Watcher
	files  []string // oldest first
	closed bool
	done   chan struct{}
}

func (w *watcher) watch(file string) {
	if err := w.add(file); err != nil {
		// The caller may be the one who reads the report's receipt.
		go w.tell("cannot watch %s, so a placeholder that another program writes there will stay: %v", file, err)
	}
}

func (w *watcher) add(file string) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil
	}
	if w.events == nil {
		if w.events, err = fsnotify.NewWatcher(); err != nil {
			return err
		}
		w.done = make(chan struct{})
		go w.run(w.events)
	}
	w.files = append(slices.DeleteFunc(w.files, func(old string) bool { return old == file }), file)
	if len(w.files) > MaxWatchedFiles {
		folder := filepath.Dir(w.files[0])
		w.files = slices.Delete(w.files, 0, 1)
		if !slices.ContainsFunc(w.files, func(other string) bool { return filepath.Dir(other) == folder }) {
			_ = w.events.Remove(folder) // it fails if the folder has gone, and the watch with it
		}
	}
	return w.events.Add(filepath.Dir(file))
}

func (w *watcher) watched() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.files)
}

func (w *watcher) watches(file string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.files, file)
}

func (w *watcher) run(events *fsnotify.Watcher) {
	defer close(w.done)
	changed := map[string]time.Time{}
	var tick <-chan time.Time
	for {
		select {
		case event, open := <-events.Events:
			if !open {
				// A save may be so recent that its event has not been read.
				for _, file := range w.watched() {
					w.check(file)
				}
				return
			}
			if event.Has(fsnotify.Write|fsnotify.Create) && w.watches(event.Name) {
				changed[event.Name] = time.Now()
			}
		case err := <-events.Errors:
			if err == nil { // it has been closed
				continue
			}
			// Events may have been lost.
			for _, file := range w.watched() {
				changed[file] = time.Now()
			}
		case <-tick:
			tick = nil
			maps.DeleteFunc(changed, func(file string, at time.Time) bool { return time.Since(at) >= settleTime && w.check(file) })
		}
		if tick == nil && len(changed) > 0 {
			tick = time.After(settleTime)
		}
	}
}

// check restores a file's values, and reports whether that needs no other try.
func (w *watcher) check(file string) (settled bool) {
	count, err := rewrite(file, func(content []byte) ([]byte, int) { return w.restore(file, content) })
	switch {
	case errors.Is(err, errBusy):
		return false
	case count > 0 && err != nil && !errors.Is(err, fs.ErrNotExist):
		w.tell("another program wrote a placeholder into %s, and its value could not be put back: %v", file, err)
	case count > 0 && err == nil:
		w.tell("put back %d hidden value(s) whose placeholders another program wrote into %s", count, file)
	}
	return true
}

func (w *watcher) tell(format string, details ...any) {
	w.report(&pb.Report{Kind: pb.KindRestore, Reason: strings.ToValidUTF8(fmt.Sprintf(format, details...), "\uFFFD")})
}

func (w *watcher) close() {
	w.mu.Lock()
	events := w.events
	w.closed = true
	w.mu.Unlock()
	if events != nil {
		_ = events.Close()
		<-w.done
	}
}
