package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Formats of an export.
const (
	FormatJSONLines = "jsonl"
	FormatCSV       = "csv"
)

const (
	sealLayout = "agentgate-audit-export-v1\nkey %s\nlog %s\npruned %d\nthrough %d\nhead %s\nlines %d\ndigest %s\nfilter %q\n"
	// An exported line is a body with these two members put before its closing brace.
	hashMember     = `,"hash":"`
	previousMember = `","previous_hash":"`
	lineEnd        = `"}`
	suffixBytes    = len(hashMember) + len(previousMember) + len(lineEnd) + 4*sha256.Size
)

// sealLine is the last line of an export.
type sealLine struct {
	Seal string `json:"seal"`
}

// Export writes the records that pass a filter, oldest first. Each Write to w is whole lines.
func (l *Log) Export(ctx context.Context, request *pb.ExportRecordsRequest, w io.Writer) error {
	f, err := compile(request.GetFilter())
	if err != nil {
		return err
	}
	out := &lineBuffer{w: w}
	switch s := l.store.Load(); request.GetFormat() {
	case FormatJSONLines, "":
		err = s.exportLines(ctx, f, request.GetFilter(), out)
	case FormatCSV:
		err = exportCSV(decoded(s.search(ctx, f, allIDs, oldestFirst)), out)
	default:
		err = fmt.Errorf("%w: the format is %.40q, and must be jsonl or csv", ErrInvalid, request.GetFormat())
	}
	if err != nil {
		return err
	}
	return out.flush()
}

// lineBuffer gathers whole lines into large writes.
type lineBuffer struct {
	bytes.Buffer
	w io.Writer
}

func (b *lineBuffer) endLine() error {
	if b.Len() < 64<<10 {
		return nil
	}
	return b.flush()
}

func (b *lineBuffer) flush() error {
	_, err := b.WriteTo(b.w)
	return err
}

// exportLines follows the whole chain even for a few records, so that it never signs forged ones.
func (s *store) exportLines(ctx context.Context, f *filter, from *pb.RecordFilter, out *lineBuffer) error {
	var described []byte
	if f.indexed() || f.spellings != nil {
		described, _ = json.Marshal(from, bodyOptions)
	}
	checkpoint := s.sealed()
	e, _ := s.current()
	// What a power cut could still take back is not signed.
	if err := s.sync(e.head.id); err != nil {
		return err
	}
	hashes, lines := sha256.New(), 0
	err := s.follow(ctx, e.base, e.head.id, &checkpoint, func(r row, previous digest) error {
		if admitted, err := f.admits(r); !admitted {
			return err
		}
		line := append(out.AvailableBuffer(), r.body[:len(r.body)-1]...)
		line = hex.AppendEncode(append(line, hashMember...), r.hash[:])
		line = hex.AppendEncode(append(line, previousMember...), previous[:])
		out.Write(append(line, lineEnd+"\n"...))
		hashes.Write(r.hash[:])
		lines++
		return out.endLine()
	})
	if err != nil {
		if now, _ := s.extent(); asDamage(err) != nil && now.base.id > e.base.id {
			return errors.New("the log was pruned during the export; export it again")
		}
		return explain(err)
	}
	seal, err := s.key.sign(sealLayout, e.logID, e.base.id, e.head.id, e.head.hash, lines, digest(hashes.Sum(nil)), described)
	if err == nil {
		err = json.MarshalWrite(out, sealLine{seal})
	}
	out.WriteByte('\n')
	return err
}
