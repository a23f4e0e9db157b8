// Package literal finds many short literals in one pass over a text, ignoring
// ASCII case. Detectors use it to decide where their slower checks must look.
package literal

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// Hashes see the low five bits of each byte. That ignores case, and lets a
	// short literal be entered once for each byte that could follow it.
	lowBits    = 0x1f1f1f1f1f1f1f1f
	byteValues = 32
	caseBits   = 0x2020202020202020

	gramBytes  = 4
	headBytes  = 8
	filterBits = 15
	headBits   = 16
	chainBits  = 11

	blockBytes = 256
	// Testing a block's last position reads seven bytes more.
	readBytes = blockBytes + headBytes
)

// Set is a fixed group of literals. It is safe for concurrent use.
//
// A position must pass two tests before it is compared with any literal: one of
// four bytes, and one of as many as the shortest literal with those four has.
// Both run over a block without branching on what they find, because in real
// text such branches are mispredicted, and that would cost more than the tests.
type Set struct {
	// filter is odd at the hash of every four bytes that may start a literal. Its high
	// half says how many of eight bytes the second test leaves out.
	filter [1 << filterBits]uint8
	// heads has a bit for each hash of the second test.
	heads [1 << headBits / 64]uint64
	// chains holds, at the start of that hash, a position in entries. Position 0 ends a chain.
	chains   [1 << chainBits]uint32
	entries  []entry
	literals []string
}

type entry struct {
	// The literal's first eight bytes with caseBits set, and a mask of those it has.
	head, mask    uint64
	literal, next uint32
}

// New builds a Set, and keeps the slice. Empty literals never match. Literals of
// one or two bytes work, but they slow the search for all.
func New(literals []string) *Set {
	s := &Set{literals: literals, entries: make([]entry, 1, len(literals)+1)}
	for _, literal := range literals {
		eachStart(literal, func(head uint64) {
			slot := &s.filter[slotOf(uint32(head))]
			*slot = max(*slot, spareBytes(literal)<<4|1)
		})
	}
	// Backwards, because each goes to the front of its chain.
	for index, literal := range slices.Backward(literals) {
		mask := ^uint64(0) >> (8 * spareBytes(literal))
		eachStart(literal, func(head uint64) {
			hash := s.hashOf(head)
			s.heads[hash/64] |= 1 << (hash % 64)
			if chain := &s.chains[hash>>(headBits-chainBits)]; *chain == 0 || s.entries[*chain].literal != uint32(index) {
				s.entries = append(s.entries, entry{(head | caseBits) & mask, mask, uint32(index), *chain})
				*chain = uint32(len(s.entries) - 1)
			}
		})
	}
	return s
}

func spareBytes(literal string) uint8 { return uint8(max(0, headBytes-len(literal))) }

// eachStart visits a literal's first eight bytes. One that is too short for the
// filter is extended in every possible way.
func eachStart(literal string, visit func(head uint64)) {
	if literal != "" {
		var padded [headBytes]byte
		length := copy(padded[:], literal)
		eachCompletion(binary.LittleEndian.Uint64(padded[:]), length, visit)
	}
}

func eachCompletion(head uint64, length int, visit func(uint64)) {
	if length >= gramBytes {
		visit(head)
		return
	}
	for next := range uint64(byteValues) {
		eachCompletion(head|next<<(8*length), length+1, visit)
	}
}

func slotOf(gram uint32) uint32 { return (gram & (lowBits >> 32)) * 0x9e3779b1 >> (32 - filterBits) }

func (s *Set) hashOf(head uint64) uint64 {
	spareBits := s.filter[slotOf(uint32(head))] >> 1 % 64
	return (head & lowBits) << spareBits * 0x9e3779b97f4a7c15 >> (64 - headBits)
}

// Find calls hit for every occurrence of every literal, overlapping ones too, in
// order of start and then of position in the list, until hit returns false.
func (s *Set) Find(text []byte, hit func(literal, start int) (more bool)) {
	var tail [readBytes]byte
	var offsets [blockBytes]uint8
	for at := 0; at < len(text); at += blockBytes {
		block, rest := &tail, text[at:]
		if len(rest) >= readBytes {
			block = (*[readBytes]byte)(rest)
		} else {
			copy(tail[:], rest) // what follows in it is cut off by HasPrefix
		}
		passed := s.secondTest(block, offsets[:s.firstTest(block, min(len(rest), blockBytes), &offsets)])
		for _, offset := range passed {
			head := binary.LittleEndian.Uint64(block[offset:])
			for next := s.chains[s.hashOf(head)>>(headBits-chainBits)]; next != 0; {
				e := &s.entries[next]
				next = e.next
				if (head|caseBits)&e.mask == e.head && HasPrefix(rest[min(int(offset), len(rest)):], s.literals[e.literal]) &&
					!hit(int(e.literal), at+int(offset)) {
					return
				}
			}
		}
	}
}

// Hit is one occurrence of a literal, which is named by its position in the list.
type Hit struct{ Literal, Start uint32 }

// All returns what Find finds.
func (s *Set) All(text []byte) (hits []Hit) {
	s.Find(text, func(literal, start int) bool {
		hits = append(hits, Hit{uint32(literal), uint32(start)})
		return true
	})
	return hits
}

// firstTest lists the block's positions that pass the filter. It stops soon after length.
func (s *Set) firstTest(block *[readBytes]byte, length int, offsets *[blockBytes]uint8) (count int) {
	filter, le := &s.filter, binary.LittleEndian
	for at := uint(0); at <= blockBytes-8 && int(at) < length; at += 8 {
		w := (*[16]byte)(block[at : at+16])
		f0 := filter[slotOf(le.Uint32(w[0:]))]
		f1 := filter[slotOf(le.Uint32(w[1:]))]
		f2 := filter[slotOf(le.Uint32(w[2:]))]
		f3 := filter[slotOf(le.Uint32(w[3:]))]
		low := f0 + 2*f1 + 4*(f2+2*f3)
		f4 := filter[slotOf(le.Uint32(w[4:]))]
		f5 := filter[slotOf(le.Uint32(w[5:]))]
		f6 := filter[slotOf(le.Uint32(w[6:]))]
		f7 := filter[slotOf(le.Uint32(w[7:]))]
		passed := low&0xf | (f4+2*f5+4*(f6+2*f7))<<4
		// All eight bytes are written, and those past the count are written over.
		le.PutUint64(offsets[count:count+8:count+8], setBits[passed]+uint64(at)*eachByte)
		count += int(bitCounts[passed])
	}
	return count
}

const eachByte = 0x0101010101010101

// setBits lists, a byte each, the positions of a byte's ones; bitCounts says how many there are.
var setBits, bitCounts = func() (positions [256]uint64, counts [256]uint8) {
	for value := 1; value < len(positions); value++ {
		others := value & (value - 1)
		positions[value], counts[value] = positions[others]<<8|uint64(bits.TrailingZeros(uint(value))), counts[others]+1
	}
	return positions, counts
}()

// secondTest keeps the offsets whose heads may be a literal's.
func (s *Set) secondTest(block *[readBytes]byte, offsets []uint8) []uint8 {
	count := uint64(0)
	for _, offset := range offsets {
		offsets[count] = offset
		hash := s.hashOf(binary.LittleEndian.Uint64(block[offset:]))
		count += s.heads[hash/64] >> (hash % 64) & 1
	}
	return offsets[:count]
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
