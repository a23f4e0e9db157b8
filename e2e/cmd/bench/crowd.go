package main

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// largeResult is the size of a neighbour's results.
const largeResult = 50 << 20

// manyShims counts the calls answered through many copies of each wrapper, with one
// call in flight on each. AgentGate has recorded every one of them.
func (b *bench) manyShims() error {
	rates := make([]float64, len(b.wrappers))
	for w := range b.wrappers {
		for range b.shims {
			if err := b.connect(w); err != nil {
				return err
			}
		}
		var group sync.WaitGroup
		answered, failures := make([]int, len(b.peers)), make([]error, len(b.peers))
		began := time.Now()
		for i, p := range b.peers {
			p.beginSeries(i)
			group.Go(func() { answered[i], failures[i] = p.stream(1, began.Add(2*time.Duration(b.rounds)*b.turn)) })
		}
		group.Wait()
		if err := errors.Join(failures...); err != nil {
			return err
		}
		for _, calls := range answered {
			rates[w] += float64(calls) / time.Since(began).Seconds()
		}
		b.closePeers()
	}
	b.printRow("calls a second, many", "%.0f", rates)
	return nil
}

// besideLargeResults times small calls on one shim, alone and while another carries large results.
func (b *bench) besideLargeResults() error {
	small := b.row.size
	for _, size := range []int{largeResult, small} {
		b.row.size = size
		if err := b.connect(agentgate); err != nil {
			return err
		}
	}
	neighbour, own := b.peers[0], b.peers[1]
	var samples [2][]time.Duration // alone, and beside
	for range b.rounds {
		alone, err := b.repeat(own.roundTrip)
		if err != nil {
			return err
		}
		samples[0] = append(samples[0], alone...)
		carried := make(chan error, 1)
		go func() {
			_, err := neighbour.roundTrip()
			carried <- err
		}()
		for len(carried) == 0 && err == nil {
			var taken time.Duration
			taken, err = own.roundTrip()
			samples[1] = append(samples[1], taken)
		}
		if err := errors.Join(err, <-carried); err != nil {
			return err
		}
	}
	for i, label := range []string{"alone", "beside 50 MB results"} {
		slices.Sort(samples[i])
		percentile := func(n int) float64 { return samples[i][(len(samples[i])-1)*n/100].Seconds() * 1e3 }
		b.printOwn(label, "a whole small call takes %.3f ms; 99%% are within %.3f ms", percentile(50), percentile(99))
	}
	time.Sleep(b.idle)
	if b.canWatchProcesses() {
		b.printOwn("after 50 MB results", "%.1f MB resident", megabytes(neighbour.cmd.Process.Pid, "Rss"))
	}
	return nil
}
