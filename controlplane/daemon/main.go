package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/agentgate-mcp/agentgate/internal/cores"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/launch"
	"github.com/agentgate-mcp/agentgate/internal/version"
)

// MaxLogBytes is the size from which a starting daemon begins a new diagnostic log.
const MaxLogBytes = 4 << 20

// readyReport is what a detached daemon tells its starter, in place of an error.
const readyReport = "ready"

// Main runs agentgated and returns its exit code.
func Main(args []string) int {
	flags := pflag.NewFlagSet("agentgated", pflag.ContinueOnError)
	detach := flags.Bool("detach", false, "start in the background, and exit once the daemon listens")
	showVersion := flags.Bool("version", false, "print the version")
	detached := flags.Bool("detached", false, "")
	_ = flags.MarkHidden("detached")
	flags.Usage = func() {
		fmt.Printf("agentgated is AgentGate's daemon. Shims and agentctl start it when they need it.\n\n%s", flags.FlagUsages())
	}
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil || flags.NArg() > 0:
		fmt.Fprintf(os.Stderr, "agentgated: %v\nSee 'agentgated --help'.\n", cmp.Or(err, errors.New("it takes no arguments")))
		return 2
	case *showVersion:
		fmt.Println("agentgated", version.String())
		return 0
	}
	dir, err := home.Locate()
	switch {
	case err != nil:
	case *detach:
		err = startDetached(dir)
	default:
		err = runHere(dir, *detached)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "agentgated:", err)
		return 1
	}
	return 0
}

// runHere is the daemon itself. A detached one reports on standard output, once,
// that it is ready or why it is not.
func runHere(dir home.Dir, detached bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // the starter may have been killed
	cores.UseOne()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	report := func(text string) {
		if detached {
			detached = false
			fmt.Print(text)
			_ = os.Stdout.Close()
		}
	}
	err := Run(ctx, dir, func() { report(readyReport) })
	if errors.Is(err, ErrRunning) {
		report(readyReport)
	} else if err != nil {
		report(err.Error())
	}
	return err
}

func startDetached(dir home.Dir) error {
	if err := dir.Create(); err != nil {
		return err
	}
	if info, err := os.Stat(dir.DaemonLog()); err == nil && info.Size() > MaxLogBytes {
		_ = os.Rename(dir.DaemonLog(), dir.DaemonLog()+".old") // else it just grows
	}
	log, err := os.OpenFile(dir.DaemonLog(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "--detached")
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.SysProcAttr = launch.Environment(dir), string(dir), log, launch.Detached()
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	switch report, _ := io.ReadAll(output); strings.TrimSpace(string(report)) {
	case readyReport:
		return nil
	case "":
		return fmt.Errorf("it stopped while starting; see %s", dir.DaemonLog())
	default:
		return errors.New(string(report))
	}
}
