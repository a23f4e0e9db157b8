// Command bench measures what AgentGate, and any other wrapper or proxy, adds to a call.
//
//	bench -bin DIR [flags] [NAME='COMMAND ARG... --' ...]
//
// The server's command line is appended to each wrapper's. A command that holds
// {listen} and {upstream} is a proxy, and runs in the http rows: it is to serve
// http://{listen}/mcp from the URL {upstream}. The wrappers, and the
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
	streams     int
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == serveCommand {
		exitOn(serve(os.Args[2:]))
		return
	}
	var o options
	flag.StringVar(&o.bin, "bin", "bin", "the `folder` of AgentGate's programs")
	flag.StringVar(&o.rows, "rows", strings.Join(rowNames(), ","), "the rows to run; read-N and write-N take any size, such as read-10m, and http- in front")
	flag.StringVar(&o.kinds, "payloads", "source", "what calls carry: "+strings.Join(slices.Sorted(maps.Keys(corpora)), ","))
	flag.IntVar(&o.rounds, "rounds", 15, "turns that each wrapper gets in each row")
	flag.DurationVar(&o.turn, "turn", 100*time.Millisecond, "the length of a turn")
	flag.DurationVar(&o.idle, "idle", 5*time.Second, "how long idle processes are watched")
	flag.IntVar(&o.shims, "shims", 50, "shims at once in the row many")
	flag.IntVar(&o.streams, "streams", 1000, "idle streams in the row http-streams")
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
	wrappers, proxies, err := parseWrappers(o.bin, others)
	if err != nil {
		return err
	}
	rows, err := parseRows(o.rows, o.kinds)
	if err != nil {
		return err
	}
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	fmt.Println("Times are what a wrapper adds to the direct time. A ratio is a wrapper's figure over AgentGate's.")
	for i, row := range rows {
		if b.wrappers = wrappers; row.http {
			b.wrappers = proxies
		}
		if i == 0 || row.http != rows[i-1].http {
			b.printHeading()
		}
		if err := b.runRow(row); err != nil {
			return fmt.Errorf("%s: %w", row, err)
		}
	}
	return nil
}

func parseWrappers(bin string, others []string) (wrappers, proxies []wrapper, err error) {
	wrappers = []wrapper{
		direct:    {name: "direct"},
		agentgate: {"agentgate", []string{filepath.Join(bin, "agentgate"), "--name", "files", "--"}},
	}
	proxies = []wrapper{
		direct:    {name: "direct"},
		agentgate: {"agentgate", []string{filepath.Join(bin, "agentgate"), "--name", "files", "--listen", listenMark, "--upstream", upstreamMark}},
	}
	for _, argument := range others {
		name, command, _ := strings.Cut(argument, "=")
		prefix := strings.Fields(command)
		if len(prefix) == 0 {
			return nil, nil, fmt.Errorf("%q is not NAME=COMMAND; flags come first", argument)
		}
		if strings.Contains(prefix[0], "/") { // wrappers run in another folder
			prefix[0], _ = filepath.Abs(prefix[0])
		}
		if strings.Contains(command, upstreamMark) {
			proxies = append(proxies, wrapper{name, prefix})
		} else {
			wrappers = append(wrappers, wrapper{name, prefix})
		}
	}
	return wrappers, proxies, nil
}
