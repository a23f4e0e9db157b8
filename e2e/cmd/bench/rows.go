package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	inFlight = 32
	// A turn has at least this many calls, however slow the wrapper.
	minCalls = 2
)

// row is one line of the report.
type row struct {
	name string
	// kind is the payload, and size its length as JSON. A write carries it in
	// its arguments, and a read in its result.
	kind    string
	size    int
	write   bool
	http    bool
	measure func(*bench) error
}

func (r row) String() string {
	if r.size == 0 {
		return r.name
	}
	return r.name + " " + r.kind
}

func rowNames() []string {
	return strings.Fields("read-200 read-8k read-64k read-1m write-200 write-32k in-flight start memory many neighbour " +
		"http-read-200 http-read-8k http-read-64k http-read-1m http-write-200 http-write-32k http-streams daemon")
}

func parseRows(names, kinds string) (rows []row, err error) {
	for i, kind := range strings.Split(kinds, ",") {
		if corpora[kind] == nil {
			return nil, fmt.Errorf("there is no payload %q", kind)
		}
		for name := range strings.SplitSeq(names, ",") {
			r, err := parseRow(name)
			if err != nil {
				return nil, err
			}
			if r.name, r.kind = name, kind; r.size > 0 || i == 0 {
				rows = append(rows, r)
			}
		}
	}
	return rows, nil
}

func parseRow(name string) (row, error) {
	switch name {
	case "in-flight":
		return row{size: 2 << 10, measure: (*bench).pipelined}, nil
	case "start":
		return row{measure: (*bench).starts}, nil
	case "memory":
		return row{measure: (*bench).idleWrappers}, nil
	case "many":
		return row{size: 200, measure: (*bench).manyShims}, nil
	case "neighbour":
		return row{size: 200, measure: (*bench).besideLargeResults}, nil
	case "daemon":
		return row{measure: (*bench).idleDaemon}, nil
	case "http-streams":
		return row{http: true, measure: (*bench).idleStreams}, nil
	}
	call, overHTTP := strings.CutPrefix(name, "http-")
	verb, amount, _ := strings.Cut(call, "-")
	unit := 1
	if number, ok := strings.CutSuffix(amount, "k"); ok {
		amount, unit = number, 1<<10
	} else if number, ok := strings.CutSuffix(amount, "m"); ok {
		amount, unit = number, 1<<20
	}
	size, err := strconv.Atoi(amount)
	if err != nil || size < 1 || verb != "read" && verb != "write" {
		return row{}, fmt.Errorf("there is no row %q", name)
	}
	return row{size: size * unit, write: verb == "write", http: overHTTP, measure: (*bench).roundTrips}, nil
}

// takeTurns prints what each wrapper adds to the median sample. The first round
// only warms up, and the order rotates, so that no wrapper always follows another.
func (b *bench) takeTurns(turn func(wrapper, round int) ([]time.Duration, error)) error {
	samples := make([][]time.Duration, len(b.wrappers))
	for round := range b.rounds + 1 {
		for i := range b.wrappers {
			w := (i + round) % len(b.wrappers)
			taken, err := turn(w, round)
			if err != nil {
				return err
			}
			if round > 0 {
				samples[w] = append(samples[w], taken...)
			}
		}
	}
	figures := make([]float64, len(samples))
	for w, taken := range samples {
		slices.Sort(taken)
		figures[w] = taken[len(taken)/2].Seconds() * 1e3
		if w != direct {
			figures[w] -= figures[direct]
		}
	}
	b.printRow(b.row.String(), "%.3f ms", figures)
	return nil
}

// repeat samples for the length of a turn.
func (b *bench) repeat(sample func() (time.Duration, error)) (samples []time.Duration, err error) {
	for end := time.Now().Add(b.turn); len(samples) < minCalls || time.Now().Before(end); {
		taken, err := sample()
		if err != nil {
			return nil, err
		}
		samples = append(samples, taken)
	}
	return samples, nil
}

func (b *bench) connectEach() error {
	for w := range b.wrappers {
		if err := b.connect(w); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) roundTrips() error {
	if err := b.connectEach(); err != nil {
		return err
	}
	return b.takeTurns(func(w, round int) ([]time.Duration, error) {
		b.peers[w].beginSeries(round)
		return b.repeat(b.peers[w].roundTrip)
	})
}

func (b *bench) pipelined() error {
	if err := b.connectEach(); err != nil {
		return err
	}
	return b.takeTurns(func(w, round int) ([]time.Duration, error) {
		b.peers[w].beginSeries(round)
		began := time.Now()
		calls, err := b.peers[w].stream(inFlight, began.Add(b.turn))
		return []time.Duration{time.Since(began) / time.Duration(max(calls, 1))}, err
	})
}

// starts times from the start of the process to its reply to initialize.
func (b *bench) starts() error {
	return b.takeTurns(func(w, _ int) ([]time.Duration, error) {
		defer b.closePeers()
		return b.repeat(func() (time.Duration, error) {
			b.closePeers()
			p, err := b.start(w)
			if err != nil {
				return 0, err
			}
			err = p.exchange(initialize)
			return time.Since(p.started), err
		})
	})
}
