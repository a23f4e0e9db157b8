package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Script says what the fixture server offers. Its strings are raw JSON, sent as
// written but for line breaks. The server speaks both eras.
//
// A tool with no canned answer returns its arguments as text, except for these:
//
//	read_file {path}            the file's content
//	write_file {path, content}  writes the file
//	block {name}                answers after Fixture.Release(name), even if cancelled
//	progress {steps, hang}      that many notifications, given a progress token; no answer if hang is true
//	send_raw {line, answer}     sends line, with $ID as the call's id; answers only if answer is true
//	bytes {n}                   n bytes of text
//	exit {code}                 exits without answering
//	getenv {name}               a variable's value
//	run {argv, orphan}          the command's output, and structuredContent.exit_code;
//	                            with orphan, it runs after a double fork, in a new session
//	spawn_stubborn {}           the process id of an orphan that ignores EOF and SIGTERM
type Script struct {
	// Tools lists definitions; see Tool. With none, it is echo and all of the above.
	Tools                         []string
	Prompts, Resources, Templates []string
	// PageSize cuts lists into pages.
	PageSize     int
	Instructions string
	// Results and Errors are canned answers, by tool or prompt name, URI or
	// method. See TextResult.
	Results, Errors map[string]string
	// Banner is printed on stdout at the start.
	Banner string
	// LSP frames messages with Content-Length.
	LSP bool
	// LegacyOnly makes server/discover an unknown method.
	LegacyOnly bool
}

// Tool is the definition of a tool that takes any arguments.
func Tool(name, description string) string {
	return `{"name":` + string(Encode(name)) + `,"description":` + string(Encode(description)) + `,"inputSchema":{"type":"object"}}`
}

// TextResult is a tool's result of one text block.
func TextResult(text string) string {
	return `{"content":[{"type":"text","text":` + string(Encode(text)) + `}]}`
}

// The files beside a fixture's script.
const (
	ReceivedFile  = "received"  // each message that the server has read, quoted, one a line
	OrdersFile    = "orders"    // each Order, one a line
	ReleasePrefix = "released-" // and a blocked call's name
)

// Order makes running fixture servers speak unasked.
type Order struct {
	Line string
	// Changed is tools, prompts or resources.
	Changed string
}

// Fixture is a scripted MCP server. Any number of shims may run it; they share
// its script, its log and, having one command line, its pins.
type Fixture struct {
	// Dir holds the script and the log. Under a sandbox, allow writing to it.
	Dir string
	// Command is the server's command line.
	Command []string

	w *World
}

// Fixture prepares a server, and does not start it.
func (w *World) Fixture(script Script) *Fixture {
	w.t.Helper()
	dir, err := os.MkdirTemp(w.Root, "fixture")
	must(w.t, err)
	f := &Fixture{Dir: dir, Command: []string{Bin("fixture"), filepath.Join(dir, "script.json")}, w: w}
	f.Rewrite(script)
	w.Write(filepath.Join(dir, OrdersFile), "")
	return f
}

// Wrapped is the arguments with which agentgate wraps the server: the flags, "--", the command.
func (f *Fixture) Wrapped(flags ...string) []string {
	return slices.Concat(flags, []string{"--"}, f.Command)
}

// Rewrite replaces the script, from the server's next message on.
func (f *Fixture) Rewrite(script Script) {
	f.w.t.Helper()
	f.w.Write(f.Command[1], string(Encode(script)))
}

// Announce makes the servers that have answered something send list_changed for
// tools, prompts or resources.
func (f *Fixture) Announce(list string) { f.order(Order{Changed: list}) }

// Say makes the servers that have answered something send exactly this line.
func (f *Fixture) Say(line string) { f.order(Order{Line: line}) }

func (f *Fixture) order(order Order) {
	file, err := os.OpenFile(filepath.Join(f.Dir, OrdersFile), os.O_WRONLY|os.O_APPEND, 0)
	must(f.w.t, err)
	defer file.Close()
	_, err = file.WriteString(string(Encode(order)) + "\n")
	must(f.w.t, err)
}

// Release lets every call of block with this name answer, now and later.
func (f *Fixture) Release(name string) {
	f.w.t.Helper()
	f.w.Write(filepath.Join(f.Dir, ReleasePrefix+name), "")
}

// Received is every message that the server has read, byte for byte. A message is
// logged before it is answered.
func (f *Fixture) Received() (messages []Message) {
	f.w.t.Helper()
	log, err := os.ReadFile(filepath.Join(f.Dir, ReceivedFile))
	if !errors.Is(err, fs.ErrNotExist) {
		must(f.w.t, err)
	}
	for line := range strings.Lines(string(log)) {
		if quoted, whole := strings.CutSuffix(line, "\n"); whole {
			text, err := strconv.Unquote(quoted)
			must(f.w.t, err)
			messages = append(messages, ParseMessage([]byte(text)))
		}
	}
	return messages
}

// Calls is the tool calls that the server has read, those in batches too.
func (f *Fixture) Calls() (calls []Message) {
	f.w.t.Helper()
	for _, message := range f.Received() {
		switch message.Method {
		case "tools/call":
			calls = append(calls, message)
		case "":
			for _, element := range Filter(message.List(), Where("method", "tools/call")) {
				calls = append(calls, ParseMessage([]byte(element)))
			}
		}
	}
	return calls
}

// AwaitReceived waits until the server has read a matching message, and returns the first.
func (f *Fixture) AwaitReceived(match func(JSON) bool) (found Message) {
	f.w.t.Helper()
	Eventually(f.w.t, "the server to receive a matching message", func() bool {
		for _, found = range f.Received() {
			if match(found.JSON) {
				return true
			}
		}
		return false
	})
	return found
}
