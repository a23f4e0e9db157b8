package harness

import (
	"encoding/json/jsontext"
	"path/filepath"
	"slices"
	"strings"
)

func (w *World) agentctl(args []string) []string {
	return append([]string{filepath.Join(w.Bin, "agentctl")}, args...)
}

// Ctl runs agentctl as the client's child, as its built-in shell would.
func (c *Client) Ctl(args ...string) Result {
	c.w.t.Helper()
	return c.Run(c.w.agentctl(args)...)
}

// Terminal starts agentctl as the client's child, with a controlling terminal.
func (c *Client) Terminal(args ...string) *Terminal {
	c.w.t.Helper()
	return c.StartTerminal(c.w.agentctl(args)...)
}

// Ctl runs agentctl as the user.
func (w *World) Ctl(args ...string) Result {
	w.t.Helper()
	return w.Person().Ctl(args...)
}

// StartCtl starts agentctl as the user, for a command that takes input or keeps running.
func (w *World) StartCtl(args ...string) *Process {
	w.t.Helper()
	return w.Person().Start(w.agentctl(args)...)
}

// Terminal starts agentctl as the user, with a controlling terminal.
func (w *World) Terminal(args ...string) *Terminal {
	w.t.Helper()
	return w.Person().Terminal(args...)
}

// MustCtl runs an agentctl command that has to succeed, and returns its output.
func (w *World) MustCtl(args ...string) string {
	w.t.Helper()
	result := w.Ctl(args...)
	if result.Code != 0 {
		w.t.Fatalf("agentctl %s: %s", strings.Join(args, " "), result)
	}
	return result.Stdout
}

// CtlJSON runs an agentctl command with --json, and returns each line's object.
func (w *World) CtlJSON(args ...string) (objects []JSON) {
	w.t.Helper()
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	for line := range strings.Lines(w.MustCtl(slices.Concat(args[:end], []string{"--json"}, args[end:])...)) {
		if value := jsontext.Value(line); !value.IsValid() || value.Kind() != '{' {
			w.t.Fatalf("agentctl %s --json printed a line that is not an object: %s", strings.Join(args, " "), line)
		}
		objects = append(objects, JSON(strings.TrimSpace(line)))
	}
	return objects
}

// AwaitJSON repeats CtlJSON until it prints a matching object, and returns the first.
func (w *World) AwaitJSON(match func(JSON) bool, args ...string) JSON {
	w.t.Helper()
	var printed []JSON
	if !poll(Patience, func() bool {
		printed = w.CtlJSON(args...)
		return slices.ContainsFunc(printed, match)
	}) {
		w.t.Fatalf("timed out waiting for a match from agentctl %s, which prints:\n%s", strings.Join(args, " "), tail(string(Encode(printed))))
	}
	return Filter(printed, match)[0]
}

// Records is the whole audit log, oldest first.
func (w *World) Records() []JSON {
	w.t.Helper()
	return w.CtlJSON("log", "--all")
}
