// Package literal finds many short literals in one pass over a text, ignoring
// ASCII case. Detectors use it to decide where their slower checks must look.
package literal

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// The filter sees the low five bits of four bytes. That ignores case, and lets
	// a shorter literal be entered once for each byte that could follow it.
	gramBytes  = 4
	gramMask   = 0x1f1f1f1f
	byteValues = 32
	filterBits = 15

	caseBits = 0x2020202020202020
	// The filter runs over a block without branching on what it finds. Testing the
	// block's last position reads seven bytes more.
	blockBytes = 64
	readBytes  = blockBytes + 8
)

// Set is a fixed group of literals. It is safe for concurrent use.
type Set struct {
	// filter is 1 at the hash of every four bytes that may start a literal.
	filter [1 << filterBits]uint8
	// chains holds, for each two bytes, the position in entries of the first
	// literal that may start with them. Position 0 ends a chain.
	chains   [byteValues * byteValues]int32
	entries  []entry
	literals []string
}

type entry struct {
	// The literal's first eight bytes with caseBits set, and a mask of those it has.
	head, mask    uint64
	literal, next int32
}

// New builds a Set, and keeps the slice. Empty literals never match. Literals of
// one or two bytes work, but they slow the search for all.
func New(literals []string) *Set {
	s := &Set{literals: literals, entries: make([]entry, 1, len(literals)+1)}
	// Backwards, because each goes to the front of its chain.
	for index, literal := range slices.Backward(literals) {
		if literal != "" {
			s.add(index)
		}
	}
	return s
}

func (s *Set) add(index int) {
	var padded [8]byte
	length := copy(padded[:], s.literals[index])
	head := binary.LittleEndian.Uint64(padded[:])
	mask := ^uint64(0) >> (64 - 8*length)

	eachCompletion(uint32(head), length, gramBytes, func(gram uint32) { s.filter[hash(gram)] = 1 })
	eachCompletion(uint32(head), length, 2, func(gram uint32) {
		chain := &s.chains[chainOf(gram)]
		s.entries = append(s.entries, entry{(head | caseBits) & mask, mask, int32(index), *chain})
		*chain = int32(len(s.entries) - 1)
	})
}

// eachCompletion visits every way of extending gram from have bytes to want.
func eachCompletion(gram uint32, have, want int, visit func(uint32)) {
	if have >= want {
		visit(gram)
		return
	}
	for next := range uint32(byteValues) {
		eachCompletion(gram|next<<(8*have), have+1, want, visit)
	}
}

func hash(gram uint32) uint32 { return (gram & gramMask) * 0x9e3779b1 >> (32 - filterBits) }

func chainOf(gram uint32) uint32 { return gram&0x1f | gram>>3&0x3e0 }

// Find calls hit for every occurrence of every literal, overlapping ones too, in
// order of start and then of position in the list, until hit returns false.
func (s *Set) Find(text []byte, hit func(literal, start int) (more bool)) {
	var tail [readBytes]byte
	for at := 0; at < len(text); at += blockBytes {
		block, rest := &tail, text[at:]
		if len(rest) >= readBytes {
			block = (*[readBytes]byte)(rest)
		} else {
			copy(tail[:], rest) // what follows in it is cut off by HasPrefix
		}
		for candidates := s.candidates(block, len(rest)); candidates != 0; candidates &= candidates - 1 {
			offset := bits.TrailingZeros64(candidates) % blockBytes
			head := binary.LittleEndian.Uint64(block[offset:]) | caseBits
			for next := s.chains[chainOf(uint32(head))]; next != 0; {
				e := &s.entries[next]
				next = e.next
				if head&e.mask == e.head && HasPrefix(rest[min(offset, len(rest)):], s.literals[e.literal]) && !hit(int(e.literal), at+offset) {
					return
				}
			}
		}
	}
}

// candidates returns, as bits, the block's positions that pass the filter. It stops soon after length.
func (s *Set) candidates(block *[readBytes]byte, length int) (passed uint64) {
	filter := &s.filter
	for at := uint(0); at <= blockBytes-8 && int(at) < length; at += 8 {
		w := (*[16]byte)(block[at : at+16])
		f0 := filter[hash(binary.LittleEndian.Uint32(w[0:]))]
		f1 := filter[hash(binary.LittleEndian.Uint32(w[1:]))]
		f2 := filter[hash(binary.LittleEndian.Uint32(w[2:]))]
		f3 := filter[hash(binary.LittleEndian.Uint32(w[3:]))]
		low := f0 + 2*f1 + 4*(f2+2*f3)
		f4 := filter[hash(binary.LittleEndian.Uint32(w[4:]))]
		f5 := filter[hash(binary.LittleEndian.Uint32(w[5:]))]
		f6 := filter[hash(binary.LittleEndian.Uint32(w[6:]))]
		f7 := filter[hash(binary.LittleEndian.Uint32(w[7:]))]
		high := f4 + 2*f5 + 4*(f6+2*f7)
		passed |= uint64(low|high<<4) << at
	}
	return passed
}

// HasPrefix reports whether text starts with prefix, ignoring ASCII case.
func HasPrefix(text []byte, prefix string) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if c := text[i]; c != prefix[i] && (c^prefix[i] != 0x20 || (c|0x20)-'a' >= 26) {
			return false
		}
	}
	return true
}
