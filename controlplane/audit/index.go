package audit

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"iter"
)

// The index is kept off the commit's path: once a block of records is complete,
// their headings are packed into one row. A block without one is read from its
// bodies, and Verify rebuilds each stored one to compare it.
//
// A packed block is three lists of varints, each after its length:
//
//	words    every distinct value: its length, then its bytes
//	shapes   every distinct combination of values: fieldCount word numbers
//	entries  for each record: its shape, its time less the previous one's, and its id less its call_id, or 0
const blockRecords = 2048

func blockOf(id uint64) uint64 { return (id - 1) / blockRecords }

func blockSpan(number uint64) span {
	return span{number*blockRecords + 1, (number + 1) * blockRecords}
}

// packer packs the headings of consecutive records.
type packer struct {
	wordNumbers, shapeNumbers map[string]uint64
	words, shapes, entries    []byte
	key                       []byte
	micros                    int64
}

func newPacker() *packer {
	return &packer{wordNumbers: map[string]uint64{}, shapeNumbers: map[string]uint64{}}
}

func (p *packer) reset() {
	clear(p.wordNumbers)
	clear(p.shapeNumbers)
	p.words, p.shapes, p.entries, p.micros = p.words[:0], p.shapes[:0], p.entries[:0], 0
}

func appendSized(to, value []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(value))), value...)
}

func (p *packer) add(r row) error {
	h, err := r.heading()
	if err != nil {
		return err
	}
	p.key = p.key[:0]
	for _, value := range h.values {
		p.key = appendSized(p.key, value)
	}
	shape, known := p.shapeNumbers[string(p.key)]
	if !known {
		shape = uint64(len(p.shapeNumbers))
		p.shapeNumbers[string(p.key)] = shape
		for _, value := range h.values {
			p.shapes = binary.AppendUvarint(p.shapes, p.wordNumber(value))
		}
	}
	var distance int64
	if h.callID != 0 {
		distance = int64(r.id - h.callID)
	}
	p.entries = binary.AppendVarint(binary.AppendVarint(binary.AppendUvarint(p.entries, shape), h.micros-p.micros), distance)
	p.micros = h.micros
	return nil
}

func (p *packer) wordNumber(value []byte) uint64 {
	number, known := p.wordNumbers[string(value)]
	if !known {
		number = uint64(len(p.wordNumbers))
		p.wordNumbers[string(value)] = number
		p.words = appendSized(p.words, value)
	}
	return number
}

func (p *packer) packed() []byte {
	return appendSized(appendSized(appendSized(nil, p.words), p.shapes), p.entries)
}

// block is an unpacked block. Unpacking reuses its memory.
type block struct {
	first   uint64
	words   [][]byte
	shapes  [][fieldCount]uint32
	entries []byte
}

// entry is what the index knows of one record.
type entry struct {
	id, callID uint64
	micros     int64
	shape      int
}

// varints reads packed data. Once that is malformed, it yields zeros.
type varints struct {
	rest      []byte
	malformed bool
}

func (v *varints) unsigned() uint64 {
	if len(v.rest) > 0 && v.rest[0] < 0x80 {
		n := v.rest[0]
		v.rest = v.rest[1:]
		return uint64(n)
	}
	n, size := binary.Uvarint(v.rest)
	if size <= 0 {
		*v = varints{malformed: true}
		return 0
	}
	v.rest = v.rest[size:]
	return n
}

func (v *varints) signed() int64 {
	n := v.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

func (v *varints) sized() (value []byte) {
	if size := v.unsigned(); size <= uint64(len(v.rest)) {
		value, v.rest = v.rest[:size], v.rest[size:]
	} else {
		*v = varints{malformed: true}
	}
	return value
}

func (b *block) unpack(first uint64, packed []byte) (ok bool) {
	all := varints{rest: packed}
	words := varints{rest: all.sized()}
	shapes := varints{rest: all.sized()}
	*b = block{first, b.words[:0], b.shapes[:0], all.sized()}
	for len(words.rest) > 0 {
		b.words = append(b.words, words.sized())
	}
	for len(shapes.rest) > 0 {
		var shape [fieldCount]uint32
		for field := range shape {
			word := shapes.unsigned()
			if word >= uint64(len(b.words)) {
				return false
			}
			shape[field] = uint32(word)
		}
		b.shapes = append(b.shapes, shape)
	}
	return !all.malformed && !words.malformed && !shapes.malformed
}

func (b *block) value(shape, field int) []byte { return b.words[b.shapes[shape][field]] }

func (b *block) all() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		in := varints{rest: b.entries}
		for e := (entry{id: b.first}); len(in.rest) > 0; e.id++ {
			shape := in.unsigned()
			e.shape, e.micros, e.callID = int(shape), e.micros+in.signed(), 0
			if distance := in.signed(); distance != 0 {
				e.callID = e.id - uint64(distance)
			}
			if shape >= uint64(len(b.shapes)) || !yield(e) {
				return
			}
		}
	}
}

// storedBlock returns a packed block, or nil if there is none. Only a block whose
// records all lie in held counts, for no other can be verified.
func (r *reader) storedBlock(number uint64, held span) (packed []byte, err error) {
	if whole := blockSpan(number); whole.within(held) != whole {
		return nil, nil
	}
	if err = r.index.QueryRow(number).Scan(&packed); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return packed, classify(err)
}

// pack packs the records that exist in a span, and returns the first one's id.
func (r *reader) pack(ctx context.Context, c *chunk, s span) (first uint64, packed []byte, err error) {
	p := newPacker()
	var previous uint64
	for next, err := range r.rows(ctx, c, s, oldestFirst) {
		if err != nil {
			return 0, nil, err
		}
		if next.id != previous+1 || first == 0 { // the start, or a prune got there first
			first = next.id
			p.reset()
		}
		if err := p.add(next); err != nil {
			return 0, nil, err
		}
		previous = next.id
	}
	return first, p.packed(), nil
}

// Index returns once the index has caught up, which it otherwise does in the background.
func (l *Log) Index(ctx context.Context) error { return l.store.Load().indexNewBlocks(ctx) }

// indexNewBlocks stores the blocks that have become complete.
func (s *store) indexNewBlocks(ctx context.Context) error {
	s.indexing.Lock()
	defer s.indexing.Unlock()
	e, err := s.current()
	c := new(chunk)
	s.indexed = max(s.indexed, blockOf(e.base.id+1))
	for ; err == nil && blockSpan(s.indexed).last <= e.head.id; s.indexed++ {
		whole := blockSpan(s.indexed)
		first, packed, err := s.pack(ctx, c, whole)
		if err == nil && first == whole.first {
			err = s.change(func(w *writer) error {
				return w.exec("INSERT OR REPLACE INTO blocks VALUES (?, ?)", int64(s.indexed), packed)
			})
		}
		if err == nil && s.walInUse() >= walDrainBytes {
			err = s.tend(s.drainIfFull)
		}
		if err != nil {
			return err
		}
	}
	return err
}
