package audit

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"errors"
	"io"
	"strconv"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// exportCheck is the state of verifying an export, whose last line says whether it may have gaps.
type exportCheck struct {
	kept     *Checkpoint
	report   *Report
	progress Progress
	// start is the position before the first line, and at that of the latest.
	start, at position
	firstGap  error
}

// VerifyExport checks a JSON Lines export. With a checkpoint, it also checks that
// the export is of that log, by that key, and agrees with it where they overlap.
// An export that claims to be of the log in dir must be signed by that log's key.
func VerifyExport(ctx context.Context, r io.Reader, dir home.Dir, kept *Checkpoint, progress Progress) (*Report, error) {
	report := new(Report)
	err := (&exportCheck{kept: kept, report: report, progress: progress}).run(ctx, r)
	if own, _ := ReadCheckpoint(dir.Join(checkpointFile)); err == nil && own != nil && own.LogID == report.LogID && own.Key != report.Key {
		err = damagef(0, "the export names this home's log, but another key signed it")
	}
	return report.conclude(err)
}

func (c *exportCheck) run(ctx context.Context, r io.Reader) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 256<<10), MaxRecordBytes+1024)
	hashes := sha256.New()
	var seal sealLine
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark)))
		switch {
		case len(line) == 0:
		case seal.Seal != "":
			return damagef(0, "line %d was added after the seal", number)
		case bytes.HasPrefix(line, []byte(`{"seal":`)):
			if json.Unmarshal(line, &seal, json.RejectUnknownMembers(true)) != nil {
				return damagef(0, "the seal on line %d was changed", number)
			}
		default:
			if err := c.addLine(number, line); err != nil {
				return err
			}
			hashes.Write(c.at.hash[:])
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return damagef(c.at.id+1, "the line after record %d is longer than any record", c.at.id)
	}
	if err := errors.Join(lines.Err(), ctx.Err()); err != nil {
		return err
	}
	if seal.Seal == "" {
		return damagef(c.at.id+1, "the export ends after record %d with no seal: it was cut short", c.at.id)
	}
	return c.checkSeal(seal.Seal, digest(hashes.Sum(nil)))
}

// parseLine undoes what exportLines does to a row. It overwrites line.
func parseLine(line []byte) (r row, previous digest, ok bool) {
	end := len(line) - suffixBytes
	if end < 0 {
		return r, previous, false
	}
	hashes, ok1 := bytes.CutPrefix(line[end:], []byte(hashMember))
	hashes, ok2 := bytes.CutSuffix(hashes, []byte(lineEnd))
	hashText, previousText, _ := bytes.Cut(hashes, []byte(previousMember))
	hash, err1 := parseDigest(string(hashText))
	previous, err2 := parseDigest(string(previousText))
	r = row{position{hash: hash}, append(line[:end], '}')}
	idText, _, _ := bytes.Cut(bytes.TrimPrefix(r.body, []byte(`{"id":`)), []byte(","))
	id, err3 := strconv.ParseUint(string(idText), 10, 64)
	r.id = id
	return r, previous, ok1 && ok2 && id > 0 && errors.Join(err1, err2, err3) == nil
}

func (c *exportCheck) addLine(number int, line []byte) error {
	r, previous, ok := parseLine(line)
	if !ok {
		return damagef(c.at.id+1, "line %d is not an exported record", number)
	}
	before := position{r.id - 1, previous}
	if err := before.follow(r); err != nil {
		return err
	}
	switch {
	case c.report.Records == 0:
		c.start = before
	case r.id <= c.at.id:
		return damagef(r.id, "record %d comes after record %d: it was moved or repeated", r.id, c.at.id)
	case c.firstGap == nil:
		c.firstGap = c.at.follow(r)
	}
	c.at = r.position
	if c.report.Records++; c.report.Records%blockRecords == 0 {
		c.progress.report(c.report.Records, 0)
	}
	return c.kept.vouchesFor(r.position, c.start.id+1)
}

func (c *exportCheck) checkSeal(seal string, hashes digest) error {
	var through, lines uint64
	var signedHashes string
	report := c.report
	if err := openNote(seal, sealLayout, &report.Key, &report.LogID, &report.Pruned, &through, &report.Head, &lines, &signedHashes, &report.Filter); err != nil {
		return damagef(0, "the export's seal is not valid: %v", err)
	}
	if report.Filter == "" && through > report.Pruned {
		switch {
		case report.Records == 0:
			return missing(report.Pruned+1, through)
		case c.start.id > report.Pruned:
			return missing(report.Pruned+1, c.start.id)
		case c.firstGap != nil:
			return c.firstGap
		case c.at.id < through:
			return missing(c.at.id+1, through)
		}
	}
	if lines != report.Records || signedHashes != hashes.String() {
		return damagef(0, "the export holds %d records, which are not the %d that its seal signed", report.Records, lines)
	}
	return c.kept.isFor(report.LogID, report.Key)
}
