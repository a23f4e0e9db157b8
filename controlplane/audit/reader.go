package audit

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"math"
	"strconv"

	"github.com/agentgate-mcp/agentgate/internal/home"
)

// A reader holds its snapshot only while it copies out one chunk, never while its
// consumer works, so it cannot keep the WAL from being reused.
const (
	chunkRows  = 256
	chunkBytes = 1 << 20
)

// span is a range of record ids, both ends included.
type span struct{ first, last uint64 }

func (s span) within(other span) span {
	return span{max(s.first, other.first), min(s.last, other.last)}
}

func (s span) empty() bool { return s.first > s.last }

type order bool

const (
	oldestFirst order = false
	newestFirst order = true
)

// reader reads one database. It is safe for concurrent use.
type reader struct {
	db                                     *sql.DB
	version                                int
	forward, backward, listed, hash, index *sql.Stmt
}

func openReader(dir home.Dir, options string) (_ *reader, err error) {
	db, err := sql.Open("sqlite", databaseURI(dir.Join(databaseFile), options))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = db.Close()
		}
	}()
	db.SetMaxOpenConns(4)
	r := &reader{db: db}
	if r.version, err = schemaVersion(db); err != nil {
		return nil, err
	}
	const columns = "SELECT records.id, hash, CAST(body AS BLOB) FROM "
	for statement, query := range map[**sql.Stmt]string{
		&r.forward:  columns + "records WHERE id BETWEEN ? AND ? ORDER BY id",
		&r.backward: columns + "records WHERE id BETWEEN ? AND ? ORDER BY id DESC",
		&r.listed:   columns + "json_each(?) CROSS JOIN records ON records.id = value",
		&r.hash:     "SELECT hash FROM records WHERE id = ?1 UNION ALL SELECT base_hash FROM log WHERE base_id = ?1",
		&r.index:    "SELECT entries FROM blocks WHERE number = ?",
	} {
		if *statement, err = db.Prepare(query); err != nil {
			return nil, classify(err)
		}
	}
	return r, nil
}

// extent says which log a database holds, and how much of it.
type extent struct {
	logID string
	// base is the last pruned record, or the origin.
	base position
	head position
}

func (e extent) span() span { return span{e.base.id + 1, e.head.id} }

func (r *reader) extent() (e extent, err error) {
	var baseHash, headHash []byte
	var base, oldest, head int64
	err = r.db.QueryRow(`SELECT id, base_id, base_hash,
		coalesce((SELECT min(id) FROM records), base_id + 1),
		coalesce((SELECT max(id) FROM records), base_id),
		coalesce((SELECT hash FROM records ORDER BY id DESC LIMIT 1), base_hash) FROM log`,
	).Scan(&e.logID, &base, &baseHash, &oldest, &head, &headHash)
	if errors.Is(err, sql.ErrNoRows) {
		return e, damagef(1, "%s names no log: it was emptied", databaseFile)
	}
	if err != nil {
		return e, classify(err)
	}
	e.base.id, e.head.id = uint64(base), uint64(head)
	copy(e.base.hash[:], baseHash)
	copy(e.head.hash[:], headHash)
	if base < 0 || oldest <= base || base == 0 && e.base != origin(e.logID) {
		return e, damagef(1, "the start of the chain was changed")
	}
	return e, nil
}

// hashOf returns the hash of a record, or nil if there is none.
func (r *reader) hashOf(id uint64) (hash []byte, err error) {
	if err = r.hash.QueryRow(id).Scan(&hash); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return hash, classify(err)
}

// chunk is a reusable buffer of rows.
type chunk struct {
	rows   []row
	bodies []byte
}

// fill replaces the chunk with the first rows of a query, and says if more may
// follow. Rows that came before an error stay in the chunk.
func (c *chunk) fill(query *sql.Stmt, arguments ...any) (more bool, err error) {
	c.rows, c.bodies = c.rows[:0], c.bodies[:0]
	rows, err := query.Query(arguments...)
	if err != nil {
		return false, classify(err)
	}
	defer rows.Close()
	var id int64
	var hash, body sql.RawBytes
	for size := 0; rows.Next(); {
		if err := rows.Scan(&id, &hash, &body); err != nil {
			return false, err
		}
		c.bodies = append(c.bodies, body...)
		r := row{position{id: uint64(id)}, c.bodies[len(c.bodies)-len(body):]}
		copy(r.hash[:], hash)
		c.rows = append(c.rows, r)
		if size += len(body); len(c.rows) == chunkRows || size >= chunkBytes {
			return true, nil
		}
	}
	return false, classify(rows.Err())
}

// chunked yields the rows of one chunk after another. A row is valid until the next is yielded.
func chunked(ctx context.Context, c *chunk, next func() (more bool, err error)) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for more := true; more; {
			err := ctx.Err()
			if c.rows = c.rows[:0]; err == nil {
				more, err = next()
			}
			for _, r := range c.rows {
				if !yield(r, nil) {
					return
				}
			}
			if err != nil {
				yield(row{}, err)
				return
			}
		}
	}
}

// rows yields the rows that exist in a span, through the buffer c.
func (r *reader) rows(ctx context.Context, c *chunk, s span, o order) iter.Seq2[row, error] {
	s.last = min(s.last, math.MaxInt64)
	query := r.forward
	if o == newestFirst {
		query = r.backward
	}
	return chunked(ctx, c, func() (bool, error) {
		if s.empty() {
			return false, nil
		}
		more, err := c.fill(query, s.first, s.last)
		if more && o == newestFirst {
			s.last = c.rows[len(c.rows)-1].id - 1
		} else if more {
			s.first = c.rows[len(c.rows)-1].id + 1
		}
		return more, err
	})
}

// pick yields the rows with the given ids, in their order.
func (r *reader) pick(ctx context.Context, c *chunk, ids []uint64) iter.Seq2[row, error] {
	return chunked(ctx, c, func() (bool, error) {
		asked := min(len(ids), chunkRows)
		list := []byte{'['}
		for _, id := range ids[:asked] {
			list = append(strconv.AppendUint(list, id, 10), ',')
		}
		list[len(list)-1] = ']'
		cut, err := c.fill(r.listed, string(list))
		for cut && ids[asked-1] != c.rows[len(c.rows)-1].id {
			asked--
		}
		ids = ids[asked:]
		return len(ids) > 0, err
	})
}
