package glob

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
)

// Bits is a set of small numbers.
type Bits []uint64

// NewBits returns an empty set for numbers below size.
func NewBits(size int) Bits { return make(Bits, (size+63)/64) }

// Add puts a number in the set.
func (b Bits) Add(n int) { b[n/64] |= 1 << (n % 64) }

// Keep removes the numbers that other lacks.
func (b Bits) Keep(other Bits) {
	for i := range b {
		b[i] &= other[i]
	}
}

// All yields the numbers in ascending order.
func (b Bits) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// A posting is the owners of one key: a list while they are few, then a set.
type posting struct {
	few  []int32
	many Bits
}

func (p *posting) add(owner, size int) {
	if p.many == nil && len(p.few) > size/64 {
		many := NewBits(size)
		p.mark(many)
		p.few, p.many = nil, many
	}
	if p.many != nil {
		p.many.Add(owner)
	} else {
		p.few = append(p.few, int32(owner))
	}
}

func (p *posting) mark(into Bits) {
	if p == nil {
		return
	}
	for _, owner := range p.few {
		into.Add(int(owner))
	}
	for i, word := range p.many {
		into[i] |= word
	}
}

type table struct {
	postings map[string]*posting
	lengths  []int // of the keys, ascending
}

func (t *table) add(key string, owner, size int) {
	if t.postings[key] == nil {
		if t.postings == nil {
			t.postings = map[string]*posting{}
		}
		t.postings[key] = new(posting)
		if at, found := slices.BinarySearch(t.lengths, len(key)); !found {
			t.lengths = slices.Insert(t.lengths, at, len(key))
		}
	}
	t.postings[key].add(owner, size)
}

// Index finds, among many owners of patterns, the few whose patterns may match a text.
type Index struct {
	size                int
	heads, tails, words table
	sortedHeads         []string
	selective           bool
}

// NewIndex returns an index for owners below size. Each needs an Add or an AddAlways.
func NewIndex(size int) *Index { return &Index{size: size} }

// Add notes the literal parts of one of an owner's patterns.
func (x *Index) Add(owner int, head, tail, word string) {
	x.selective = x.selective || head+tail+word != ""
	x.heads.add(head, owner, x.size)
	if tail == "" && word != "" {
		x.words.add(word, owner, x.size)
	} else {
		x.tails.add(tail, owner, x.size)
	}
}

// AddAlways notes an owner that no text rules out.
func (x *Index) AddAlways(owner int) { x.Add(owner, "", "", "") }

// Seal must follow the last Add.
func (x *Index) Seal() {
	for head := range x.heads.postings {
		x.sortedHeads = append(x.sortedHeads, head)
	}
	slices.Sort(x.sortedHeads)
}

// Search gathers the owners that some texts may match.
type Search struct {
	index        *Index
	heads, tails Bits
}

// Search starts a search, in scratch space of twice the size of the owners' set.
// It reports false if the index can rule nothing out.
func (x *Index) Search(scratch Bits) (Search, bool) {
	if !x.selective {
		return Search{}, false
	}
	clear(scratch)
	s := Search{x, scratch[:len(scratch)/2], scratch[len(scratch)/2:]}
	x.heads.postings[""].mark(s.heads)
	x.tails.postings[""].mark(s.tails)
	return s, true
}

// Text adds the owners whose patterns may match text.
func (s Search) Text(text string) {
	x := s.index
	for _, length := range x.heads.lengths {
		if 0 < length && length <= len(text) {
			x.heads.postings[text[:length]].mark(s.heads)
		}
	}
	for _, length := range x.tails.lengths {
		if 0 < length && length <= len(text) {
			x.tails.postings[text[len(text)-length:]].mark(s.tails)
		}
	}
	if x.words.postings != nil {
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == ' ' }) {
			x.words.postings[word].mark(s.tails)
		}
	}
}

// Beneath adds the owners whose patterns start with folder, however they end.
func (s Search) Beneath(folder string) {
	x := s.index
	folder = strings.TrimSuffix(folder, "/")
	at, _ := slices.BinarySearch(x.sortedHeads, folder)
	for ; at < len(x.sortedHeads) && strings.HasPrefix(x.sortedHeads[at], folder); at++ {
		x.heads.postings[x.sortedHeads[at]].mark(s.heads)
		x.heads.postings[x.sortedHeads[at]].mark(s.tails)
	}
}

// Narrow removes from owners those that the search has not found.
func (s Search) Narrow(owners Bits) {
	owners.Keep(s.heads)
	owners.Keep(s.tails)
}
