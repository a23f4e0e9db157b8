// Package eventlog writes a data plane's own lines: JSON about messages, with
// mcp-firewall's field names, and remarks for people on stderr.
package eventlog

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Directions.
const (
	ToServer = "client->server"
	ToClient = "server->client"
)

// Decisions.
const (
	Allowed    = "allowed"
	Blocked    = "blocked"
	WouldBlock = "would_block"
	Flagged    = "flagged"
)

// Event is one line. Whoever fills it in leaves secrets out.
type Event struct {
	Seq              uint64   `json:"seq"`
	Time             string   `json:"ts"`
	Direction        string   `json:"direction"`
	Decision         string   `json:"decision"`
	Reason           string   `json:"reason"`
	Method           string   `json:"method"`
	ID               string   `json:"id"`
	RequestID        string   `json:"requestId"`
	TraceID          string   `json:"traceId"`
	Name             string   `json:"name"`
	URI              string   `json:"uri"`
	Normalized       string   `json:"normalized"`
	PolicyRule       string   `json:"policyRule"`
	PolicyPattern    string   `json:"policyPattern"`
	SuspicionScore   int32    `json:"suspicionScore"`
	SuspicionFlags   []string `json:"suspicionFlags"`
	SuspicionExcerpt string   `json:"suspicionExcerpt"`
	Classifier       string   `json:"classifier"`
	ClassifierScore  float64  `json:"classifierScore"`
	// EventID is that of the audit record.
	EventID uint64 `json:"eventId"`
}

// Options say what is logged, and where.
type Options struct {
	// File is appended to. If it is empty, events go to stderr.
	File string
	// Allowed adds the messages that pass.
	Allowed bool
	// Excerpts adds the text that was flagged.
	Excerpts bool
}

// Log is safe for concurrent use.
type Log struct {
	options Options
	stderr  *spool

	mu   sync.Mutex
	file *os.File
	seq  uint64
}

// Open starts a log.
func Open(options Options, stderr io.Writer) (*Log, error) {
	l := &Log{options: options, stderr: &spool{output: stderr}}
	if options.File != "" {
		var err error
		if l.file, err = os.OpenFile(options.File, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
			return nil, fmt.Errorf("cannot open the log: %w", err)
		}
	}
	return l, nil
}

// Close waits briefly for stderr to take what is left.
func (l *Log) Close() {
	l.mu.Lock()
	if l.file != nil {
		_ = l.file.Close()
		l.file = nil
	}
	l.mu.Unlock()
	l.stderr.flush()
}

// Wants reports whether events with this decision are written.
func (l *Log) Wants(decision string) bool { return decision != Allowed || l.options.Allowed }

// Write numbers, dates and writes an event.
func (l *Log) Write(e Event) {
	if !l.options.Excerpts {
		e.SuspicionExcerpt = ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seq++
	e.Seq, e.Time, e.RequestID = l.seq, pb.FormatTime(time.Now()), fmt.Sprintf("req-%08d", l.seq)
	e.TraceID = cmp.Or(e.ID, e.RequestID)
	encoded, err := json.Marshal(e, json.OmitZeroStructFields(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		l.Say("cannot write to the log: " + err.Error())
		return
	}
	line := termtext.JSON(string(encoded)) + "\n"
	if l.file != nil {
		if _, err = l.file.WriteString(line); err == nil {
			return
		}
		l.Say("cannot write to the log: " + err.Error())
	}
	l.stderr.write(line)
}

// Say tells the user something, in one line on stderr.
func (l *Log) Say(remark string) { l.stderr.write("agentgate: " + termtext.Line(remark) + "\n") }

// Noise passes to stderr what a server printed where messages belong.
func (l *Log) Noise(line string) { l.stderr.write(termtext.Block(line) + "\n") }
