// Command bench measures what AgentGate, and any other stdio wrapper, adds to a call.
//
//	bench -bin DIR [flags] [NAME='COMMAND ARG... --' ...]
//
// The server's command line is appended to each wrapper's. The wrappers, and the
// server with no wrapper, take turns in short rounds on the same payloads. A
// figure is the median through a wrapper less the median with none. Times drift,
// so only the ratios within one run can be compared.
//
// AgentGate runs in a scratch home under its default policy. The run fails if any
// call is refused, or if AgentGate's log does not hold a record for every call.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// wrapper is a command prefix under test. The direct connection has none.
type wrapper struct {
	name   string
	prefix []string
}

// Positions in bench.wrappers.
const (
	direct = iota
	agentgate
)

type options struct {
	bin         string
	rows, kinds string
	rounds      int
	turn, idle  time.Duration
	shims       int
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == serveCommand {
		exitOn(serve(os.Args[2:]))
		return
	}
	var o options
	flag.StringVar(&o.bin, "bin", "bin", "the `folder` of AgentGate's programs")
	flag.StringVar(&o.rows, "rows", strings.Join(rowNames(), ","), "the rows to run; read-N and write-N take any size, such as read-10m")
	flag.StringVar(&o.kinds, "payloads", "source", "what calls carry: "+strings.Join(slices.Sorted(maps.Keys(corpora)), ","))
	flag.IntVar(&o.rounds, "rounds", 15, "turns that each wrapper gets in each row")
	flag.DurationVar(&o.turn, "turn", 100*time.Millisecond, "the length of a turn")
	flag.DurationVar(&o.idle, "idle", 5*time.Second, "how long idle processes are watched")
	flag.IntVar(&o.shims, "shims", 50, "shims at once in the row many")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, flag.Args())
	stop()
	exitOn(err)
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, others []string) (err error) {
	if o.bin, err = filepath.Abs(o.bin); err != nil {
		return err
	}
	if o.rounds < 1 || o.shims < 1 {
		return errors.New("-rounds and -shims must be at least 1")
	}
	wrappers, err := parseWrappers(o.bin, others)
	if err != nil {
		return err
	}
	rows, err := parseRows(o.rows, o.kinds)
	if err != nil {
		return err
	}
	b, err := newBench(ctx, o, wrappers)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	b.printHeading()
	for _, row := range rows {
		if err := b.runRow(row); err != nil {
			return fmt.Errorf("%s: %w", row, err)
		}
	}
	return nil
}

func parseWrappers(bin string, others []string) ([]wrapper, error) {
	wrappers := []wrapper{
		direct:    {name: "direct"},
		agentgate: {"agentgate", []string{filepath.Join(bin, "agentgate"), "--name", "files", "--"}},
	}
	for _, argument := range others {
		name, command, _ := strings.Cut(argument, "=")
		prefix := strings.Fields(command)
		if len(prefix) == 0 {
			return nil, fmt.Errorf("%q is not NAME=COMMAND; flags come first", argument)
		}
		if strings.Contains(prefix[0], "/") { // wrappers run in another folder
			prefix[0], _ = filepath.Abs(prefix[0])
		}
		wrappers = append(wrappers, wrapper{name, prefix})
	}
	return wrappers, nil
}
