// Package shell finds, without running anything, the commands in a script and
// the files and addresses that they name.
package shell

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// MaxBytes is the longest script that is read.
	MaxBytes = 1 << 20
	// MaxNesting is how many scripts and wrappers may lie within one another.
	MaxNesting = 16
	// MaxWords is how many words a script may have, with its braces expanded.
	MaxWords = 50_000

	maxFolders      = 16           // that cd may have led to
	maxParserFrames = 2000         // a few hundred levels of brackets
	maxText         = 8 * MaxBytes // of all words, since nested ones repeat their text
)

// ErrTooComplex is the error for a script that passes a limit other than MaxBytes.
var ErrTooComplex = fmt.Errorf("the command is too complex to check (the limits are %d words and %d nested commands)", MaxWords, MaxNesting)

// Script is what a command line does, as far as its text shows.
type Script struct {
	Commands []Command
	Operands []Operand
}

// Command is one simple command.
type Command struct {
	// Text is the command as written, with only the quotes that it needs.
	Text string
	// Forms are the command without its quotes, its folder and each of its wrappers.
	Forms []string
	// Program is what runs in the end, in lower case and without its folder.
	Program string
	// Opaque is set when Text is not the whole story.
	Opaque bool
	// Incidental marks a pipeline or a plain "sh -c", whose parts are commands of their own.
	Incidental bool
	Effects
}

// Effects is what a command is known to do.
type Effects struct {
	// Local: it works on this machine's files and nothing else.
	Local bool
	// Addressed: it reaches only the hosts among its operands.
	Addressed   bool
	ReadsOnly   bool
	Destructive bool
	Network     bool
}

// Operand is a word that may name a file or a host.
type Operand struct {
	Text string
	// Folders are where the command may run, relative to where the script starts.
	Folders []string
	// Sources are what is copied or moved into Text, if that is a folder.
	Sources []string
	// Host: it is an address. File: the program takes it as a file, existing or not.
	Host, File                             bool
	Writes, Folder, Redirect, Glob, Opaque bool
}

type reader struct {
	Script
	source      string
	variables   map[string]string
	folders     []string
	entered     []string // where the latest cd leads
	lost        bool     // a cd went somewhere unknown
	depth       int
	words, text int
	err         error
}

func newReader() *reader {
	return &reader{folders: []string{""}, variables: map[string]string{"HOME": "~", "PWD": ".", "IFS": " "}}
}

// Parse reads a POSIX or Bash script. One that does not parse is read as by Rough.
func Parse(script string) (Script, error) {
	return read(script, (*reader).script)
}

// Rough reads a script of another shell, such as PowerShell. Unless it is so
// plain that all shells agree on it, its commands are opaque.
func Rough(script string) (Script, error) {
	if !strings.ContainsAny(script, "\\`$%^(){}@#<>'\"\r") {
		return Parse(script)
	}
	return read(script, (*reader).rough)
}

// Code reads a program in another language: one opaque command, and the paths and URLs in it.
func Code(code string) (Script, error) {
	return read(code, func(r *reader, code string) {
		r.Commands = append(r.Commands, Command{Text: code, Program: "code", Opaque: true})
		r.mentions(code)
	})
}

// Argv reads a command that is already split into words.
func Argv(argv []string) (Script, error) {
	return read(strings.Join(argv, " "), func(r *reader, _ string) {
		r.command(plainWords(argv), nil, "")
	})
}

func read(text string, how func(*reader, string)) (Script, error) {
	if len(text) > MaxBytes {
		return Script{}, fmt.Errorf("the command is too long to check (the limit is %d bytes)", MaxBytes)
	}
	r := newReader()
	how(r, text)
	return r.Script, r.err
}

// shallowReader stops the parser, which recurses without limit, once its stack is deep.
type shallowReader struct{ io.Reader }

func (s shallowReader) Read(p []byte) (int, error) {
	var frame [1]uintptr
	if runtime.Callers(maxParserFrames, frame[:]) > 0 {
		return 0, ErrTooComplex
	}
	return s.Reader.Read(p)
}

// nest runs a step one level deeper, within the limits.
func (r *reader) nest(step func()) {
	if r.depth == MaxNesting {
		r.err = ErrTooComplex
	}
	if r.err == nil {
		r.depth++
		step()
		r.depth--
	}
}

func (r *reader) spend(words, text int) {
	r.words, r.text = r.words+words, r.text+text
	if r.words > MaxWords || r.text > maxText {
		r.err = ErrTooComplex
	}
}

func (r *reader) script(text string) {
	r.spend(0, len(text))
	r.nest(func() {
		file, err := syntax.NewParser().Parse(shallowReader{strings.NewReader(text)}, "")
		switch {
		case errors.Is(err, ErrTooComplex):
			r.err = err
		case err != nil:
			r.rough(text)
		default:
			outer, first := r.source, len(r.Commands)
			r.source = text
			syntax.Walk(file, r.visit)
			r.source = outer
			// The parser drops these, and a shell may not.
			if strings.ContainsAny(text, "\x00\r\uFFFD") {
				r.obscure(first)
			}
		}
	})
}

// obscure marks the commands from a position on as opaque.
func (r *reader) obscure(first int) {
	for i := first; i < len(r.Commands); i++ {
		r.Commands[i].Opaque = true
	}
}

// rough splits text wherever any shell might, so that deny rules still see its parts.
func (r *reader) rough(text string) {
	r.Commands = append(r.Commands, Command{Text: text, Program: "shell", Opaque: true})
	first := len(r.Commands)
	unquote := strings.NewReplacer(`"`, "", "'", "", "^", "")
	for part := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(";|&\r\n(){}`", c) }) {
		part, redirected, _ := strings.Cut(unquote.Replace(part), ">")
		if words := strings.Fields(part); len(words) > 0 {
			r.spend(len(words), len(part))
			r.command(plainWords(words), nil, "")
		}
		for name := range strings.FieldsSeq(strings.ReplaceAll(redirected, ">", " ")) {
			r.operand(word{text: name}, Operand{Writes: true})
		}
	}
	r.mentions(text)
	r.obscure(first)
}

func (r *reader) visit(node syntax.Node) bool {
	if r.err != nil {
		return false
	}
	switch node := node.(type) {
	case *syntax.Stmt:
		r.statement(node)
	case *syntax.BinaryCmd:
		r.chain(node)
		return false
	case *syntax.Assign:
		r.assign(node)
	case *syntax.WordIter:
		for _, item := range r.expand(node.Items) {
			r.operand(item, Operand{})
		}
	}
	return true
}

func (r *reader) statement(statement *syntax.Stmt) {
	var input strings.Builder
	for _, redirect := range statement.Redirs {
		input.WriteString(r.redirect(redirect))
	}
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		assignments := make([]string, len(command.Assigns))
		for i, assignment := range command.Assigns {
			assignments[i] = r.written(assignment)
		}
		r.command(r.expand(command.Args), assignments, input.String())
	case *syntax.DeclClause, *syntax.LetClause, *syntax.ArithmCmd, *syntax.TestClause:
		// These set variables or evaluate text, which changes what later commands do.
		effects := Effects{Local: true, ReadsOnly: true}
		r.Commands = append(r.Commands, Command{Text: r.written(command), Opaque: true, Effects: effects})
	case *syntax.FuncDecl, *syntax.ForClause:
		header, _, _ := strings.Cut(r.written(command), "\n")
		header = header[:min(len(header), strings.IndexAny(header+";", ";{"))]
		effects := Effects{Local: true, ReadsOnly: true}
		r.Commands = append(r.Commands, Command{Text: strings.TrimSpace(header), Opaque: true, Effects: effects})
	}
}

// chain reads a run of commands joined by one operator.
func (r *reader) chain(last *syntax.BinaryCmd) {
	links := []*syntax.Stmt{last.Y, last.X}
	for {
		head := links[len(links)-1]
		inner, ok := head.Cmd.(*syntax.BinaryCmd)
		if !ok || inner.Op != last.Op || len(head.Redirs) > 0 {
			break
		}
		links = append(links[:len(links)-1], inner.Y, inner.X)
	}
	var passed, stages []string
	for _, link := range slices.Backward(links) {
		first := len(r.Commands)
		r.entered = nil
		syntax.Walk(link, r.visit)
		// After "cd x &&" the old folder is out of the question, until the chain ends.
		if last.Op == syntax.AndStmt && r.entered != nil && isPlainCd(link) {
			passed, r.folders = r.union(passed, r.folders), r.entered
		}
		if first < len(r.Commands) {
			stages = append(stages, r.Commands[first].Barest())
		}
	}
	r.folders = r.union(r.folders, passed)
	if last.Op == syntax.Pipe || last.Op == syntax.PipeAll {
		pipeline := strings.Join(stages, " | ")
		r.spend(0, len(pipeline))
		r.Commands = append(r.Commands, Command{Text: pipeline, Incidental: true})
	}
}

func isPlainCd(statement *syntax.Stmt) bool {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	return ok && !statement.Negated && len(call.Args) == 2 && call.Args[0].Lit() == "cd"
}

// Barest returns the command without its wrappers.
func (c Command) Barest() string {
	if len(c.Forms) == 0 {
		return c.Text
	}
	return c.Forms[len(c.Forms)-1]
}

func (r *reader) union(a, b []string) []string {
	a = slices.Clip(a)
	for _, folder := range b {
		if !slices.Contains(a, folder) {
			a = append(a, folder)
		}
	}
	if len(a) > maxFolders {
		a, r.lost = append(a[:1:1], a[len(a)-maxFolders+1:]...), true
	}
	return a
}

// redirect notes the file of a redirection, and returns any text that it feeds in.
func (r *reader) redirect(redirect *syntax.Redirect) (input string) {
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if redirect.Hdoc == nil {
			return ""
		}
		return r.flatten(redirect.Hdoc).text
	case syntax.WordHdoc:
		return r.flatten(redirect.Word).text
	}
	for _, file := range r.expand([]*syntax.Word{redirect.Word}) {
		descriptor := (redirect.Op == syntax.DplIn || redirect.Op == syntax.DplOut) && strings.Trim(file.text, "0123456789-") == ""
		socket := strings.HasPrefix(file.text, "/dev/tcp/") || strings.HasPrefix(file.text, "/dev/udp/")
		if socket {
			r.operand(word{text: file.text[len("/dev/tcp/"):]}, Operand{Host: true})
		}
		if !descriptor && !isStream(file.text) {
			r.operand(file, Operand{Redirect: true, File: true, Writes: redirect.Op != syntax.RdrIn, Opaque: socket})
		}
	}
	return ""
}

func isStream(name string) bool {
	return slices.Contains([]string{"/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"}, name)
}

// assign remembers a variable, so that later words show what it probably holds.
func (r *reader) assign(assignment *syntax.Assign) {
	if assignment.Name != nil && assignment.Value != nil {
		value := r.flatten(assignment.Value)
		r.variables[assignment.Name.Value] = value.text
		r.operand(value, Operand{})
	}
}

func (r *reader) written(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(r.source))
	text := r.source[min(int(node.Pos().Offset()), end):end]
	r.spend(0, len(text))
	return text
}
