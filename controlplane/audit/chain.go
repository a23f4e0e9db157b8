package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const chainDomain = "agentgate-audit-v1\n"

// MaxRecordBytes is the largest record that the log takes.
const MaxRecordBytes = 16 << 20

type digest [sha256.Size]byte

func (d digest) String() string { return hex.EncodeToString(d[:]) }

func parseDigest(text string) (d digest, err error) {
	if len(text) != hex.EncodedLen(len(d)) {
		return d, fmt.Errorf("%.80q is not a SHA-256 hash", text)
	}
	_, err = hex.Decode(d[:], []byte(text))
	return d, err
}

// position is a point in the chain: a record's id and its hash.
type position struct {
	id   uint64
	hash digest
}

// origin is the position before a log's first record. It ties the chain to one log.
func origin(logID string) position {
	return position{hash: link(digest{}, []byte(logID))}
}

func link(previous digest, body []byte) (next digest) {
	h := sha256.New()
	h.Write([]byte(chainDomain))
	h.Write(previous[:])
	h.Write(body)
	h.Sum(next[:0])
	return next
}

// row is a record as it is stored.
type row struct {
	position
	body []byte
}

// follow checks that r is the record after p.
func (p position) follow(r row) error {
	if r.id != p.id+1 {
		return missing(p.id+1, r.id-1)
	}
	if link(p.hash, r.body) != r.hash {
		return damagef(r.id, "record %d does not match its hash: it was changed or moved", r.id)
	}
	return nil
}

func missing(first, last uint64) error {
	if first >= last {
		return damagef(first, "record %d is missing", first)
	}
	return damagef(first, "records %d to %d are missing", first, last)
}

var bodyOptions = json.JoinOptions(json.OmitZeroStructFields(true), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// encodeDraft writes a record without its id and time, which only the writer
// knows. Callers do it side by side, outside the writer's lock.
func encodeDraft(to *bytes.Buffer, record *pb.Record) error {
	if record.GetKind() == "" {
		return errors.New("a record needs a kind")
	}
	record.Id, record.Time, record.Hash, record.PreviousHash = 0, "", "", ""
	start := to.Len()
	if err := json.MarshalWrite(to, record, bodyOptions); err != nil {
		return err
	}
	if size := to.Len() - start; size > MaxRecordBytes {
		return fmt.Errorf("the record takes %d bytes, over the limit of %d", size, MaxRecordBytes)
	}
	return nil
}

// appendBody completes a draft.
func appendBody(to []byte, id uint64, time string, draft []byte) []byte {
	to = strconv.AppendUint(append(to, `{"id":`...), id, 10)
	to = append(append(append(to, `,"time":"`...), time...), `",`...)
	return append(to, draft[1:]...)
}

func (r row) decode() (*pb.Record, error) {
	record := new(pb.Record)
	if err := json.Unmarshal(r.body, record); err != nil {
		return nil, r.unreadable()
	}
	record.Hash = r.hash.String()
	return record, nil
}

func (r row) unreadable() error {
	return damagef(r.id, "record %d cannot be read: it was changed", r.id)
}
