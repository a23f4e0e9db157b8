package facts

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/shell"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A targetKey tells the operands of a call apart, so that each is looked up and stored once.
type targetKey struct {
	text, folders            string
	writes, folder, redirect bool
}

func (f *finder) addCommand(value jsontree.Value, at site) {
	text := strings.ToValidUTF8(value.Text(), "\uFFFD")
	more, hasEnvironment := at.beside.words, at.beside.environment
	if at.kind != commandKind {
		more = nil
	}
	f.scripts += len(value.Raw()) + len(strings.Join(more, " "))
	switch {
	case f.scripts > MaxCommandBytes:
		f.err = fmt.Errorf("the call's commands are too long to check (the limit is %d bytes)", MaxCommandBytes)
	case at.kind == codeKind:
		f.addCode(text, at)
	case at.kind == shellKind && shell.IsPlainShell(text):
		f.add(&pb.Target{Kind: pb.TargetCommand, Value: text, Operand: true}, at)
	case value.Kind() == jsontree.Array:
		argv := wordsOf(value)
		f.addScript(at, hasEnvironment)(shell.Argv(append(argv, more...)))
		// Some servers join the words for a shell, or run each as a command.
		if line := strings.Join(argv, " "); len(argv) > 0 && strings.ContainsAny(argv[0], " \t;|&") {
			f.addScript(at, true)(shell.Parse(strings.Join(argv, "\n")))
		} else if slices.ContainsFunc(argv, func(word string) bool { return slices.Contains([]string{";", "&&", "||", "|", ">", ">>"}, word) }) {
			f.addScript(at, true)(shell.Parse(line))
		}
	case len(more) > 0 && !strings.ContainsAny(text, " \t\n;|&<>$`"):
		f.addScript(at, hasEnvironment)(shell.Argv(append([]string{text}, more...)))
		if line := strings.Join(more, " "); strings.ContainsAny(line, ";|&`>") || strings.Contains(line, "$(") {
			f.addScript(at, true)(shell.Parse(text + " " + line))
		}
	default:
		read := shell.Parse
		if f.Tool.Name == "PowerShell" || runtime.GOOS == "windows" && f.Tool.Name != "Bash" {
			read = shell.Rough
		}
		f.addScript(at, hasEnvironment)(read(strings.Join(append([]string{text}, more...), " ")))
	}
}

// commandWords returns the words that other arguments add to a command.
func commandWords(members []member) []string {
	var subcommand, others []string
	for _, m := range members {
		if m.kind == wordsKind && strings.HasPrefix(strings.ToLower(m.name), "sub") {
			subcommand = append(subcommand, wordsOf(m.value)...)
		} else if m.kind == wordsKind {
			others = append(others, wordsOf(m.value)...)
		}
	}
	return append(subcommand, others...)
}

func wordsOf(value jsontree.Value) []string {
	var words []string
	switch value.Kind() {
	case jsontree.String:
		words = append(words, strings.ToValidUTF8(value.Text(), "\uFFFD"))
	case jsontree.Number, jsontree.Bool:
		words = append(words, string(value.Raw()))
	}
	for _, element := range value.Elements() {
		words = append(words, wordsOf(element)...)
	}
	for name, member := range value.Members() {
		words = append(append(words, "--"+wordsOf(name)[0]), wordsOf(member)...)
	}
	return words
}

func (f *finder) addCode(code string, at site) {
	f.addScript(at, false)(shell.Code(strings.ToValidUTF8(code, "\uFFFD")))
}

// addScript returns a function that takes what the shell package has read.
func (f *finder) addScript(at site, opaque bool) func(shell.Script, error) {
	return func(script shell.Script, err error) {
		if err != nil {
			f.err = err
			return
		}
		f.risk |= Execute
		for _, c := range script.Commands {
			f.add(&pb.Target{Kind: pb.TargetCommand, Value: c.Text, Forms: c.Forms, Opaque: c.Opaque || opaque, Operand: c.Incidental}, at)
			if !c.Incidental {
				f.noteEffects(c, at)
			}
		}
		for _, operand := range script.Operands {
			if f.err == nil {
				f.addOperand(operand, at)
			}
		}
	}
}

func (f *finder) noteEffects(c shell.Command, at site) {
	if !c.ReadsOnly {
		f.risk |= Write
	}
	if c.Destructive {
		f.risk |= Destructive
	}
	if c.Network {
		f.risk |= Network
	}
	f.addressed = f.addressed || c.Addressed
	f.fetches = f.fetches || c.Program == "curl" || c.Program == "wget"
	f.showsUntrusted = f.showsUntrusted || c.Program == "gh"
	switch {
	case at.kind == codeKind || at.kind == urlKind:
		f.strayProgram, f.facts.Destinations = true, append(f.facts.Destinations, serverDestination)
	case !c.Local && !c.Addressed:
		f.strayProgram, f.facts.Destinations = true, append(f.facts.Destinations, "command "+c.Program)
	}
}

func (f *finder) addOperand(o shell.Operand, at site) {
	key := targetKey{o.Text + "\x00" + strings.Join(o.Sources, "\x00"), strings.Join(o.Folders, "\x00"), o.Writes, o.Folder || o.Host, o.Redirect}
	if f.seen[key] {
		return
	}
	if f.seen == nil {
		f.seen = map[targetKey]bool{}
	}
	f.seen[key] = true
	if o.Host || o.IsURL() {
		f.addHosts(o.Text, at, true)
		if o.Host && o.Redirect || o.Host && !allLoopback(hosts.Find(o.Text)) {
			f.risk |= Network
		}
		if !o.File && !strings.Contains(o.Text, "/../") {
			return
		}
	}
	bases := f.basesOf(o, at)
	if o.Glob && !f.remote {
		matches, complete := f.expander.Expand(o.Text, f.place.Home, bases)
		for _, match := range matches {
			f.addFile(match, bases, shell.Operand{Writes: o.Writes, Folder: o.Folder || !complete, File: o.File}, at)
		}
	}
	if len(o.Sources) > 0 && !f.remote && f.addInto(o, bases, at) {
		return
	}
	f.addFile(o.Text, bases, o, at)
}

func (f *finder) basesOf(o shell.Operand, at site) []string {
	var bases []string
	for _, folder := range o.Folders {
		if folder == "" {
			bases = appendNew(bases, at.bases...)
			continue
		}
		reading := f.readLocal(folder, at.bases)
		bases = appendNew(appendNew(bases, reading.Value), reading.Resolved...)
	}
	return bases
}

// addInto notes where "cp a b folder" puts things, since it touches nothing else there.
func (f *finder) addInto(o shell.Operand, bases []string, at site) bool {
	folder := f.readLocal(o.Text, bases)
	if folder.Opaque || len(folder.Resolved) > 1 || !paths.IsFolder(folder.Value) {
		return false
	}
	for _, source := range o.Sources {
		names := []string{source}
		if strings.ContainsAny(source, "*?[") {
			matches, complete := f.expander.Expand(source, f.place.Home, bases)
			if names = append(names, matches...); !complete {
				return false
			}
		}
		for _, name := range names {
			f.addFile(paths.Join(folder.Value, path.Base(name)), nil, o, at)
		}
	}
	return true
}

func (f *finder) addFile(text string, bases []string, o shell.Operand, at site) {
	if len(text) > MaxPathBytes && (o.File || shapeOf([]byte(text)) == pathKind && !strings.Contains(text, " ")) {
		f.err = fmt.Errorf("a path in the command is longer than %d bytes", MaxPathBytes)
	}
	if f.err != nil || len(text) > MaxPathBytes {
		return
	}
	var reading paths.Reading
	if f.remote {
		reading = paths.Remote(text, f.place.Home)
	} else {
		reading = f.readLocal(text, bases)
	}
	// Most words of most commands are no files, and would only swell the record.
	pathLike := strings.ContainsAny(text, `/\.~`) && (!strings.ContainsAny(text, " \n") || shapeOf([]byte(text)) == pathKind)
	if !reading.Exists && !o.File && !pathLike {
		return
	}
	if o.Redirect && o.Writes {
		f.risk |= Write
		reading.MayCreate()
	}
	target := pathTarget(reading)
	target.Remote, target.Writes, target.Folder = f.remote, o.Writes, o.Folder
	target.Redirect, target.Operand = o.Redirect, !o.Redirect
	target.Opaque = o.Redirect && (target.Opaque || o.Opaque)
	f.showsFiles = f.showsFiles || o.File && !o.Writes && reading.Exists && (o.Folder || !paths.IsFolder(reading.Value))
	f.add(target, at)
}

// CommandPrefix returns the start of a command that says what it does, such as
// "git status" or "npm run test". It is empty if the command is opaque.
func CommandPrefix(target *pb.Target) string {
	if target.GetOpaque() || target.GetMasked() {
		return ""
	}
	words := strings.Split(target.GetValue(), " ")
	length := 1
	switch program := shell.ProgramName(words[0]); {
	case shell.OnlyHandlesText(program) && program != "git" && program != "gh" && !slices.Contains([]string{"rm", "dd", "shred", "find"}, program):
	case len(words) > 2 && (program == "gh" || program == "aws" || slices.Contains([]string{"run", "exec", "compose", "-m", "tool", "dlx"}, words[1])):
		length = 3
	default:
		length = min(2, len(words))
	}
	// Where the start is a wrapper, an option or quoted text, it says nothing about what follows.
	last := words[length-1]
	wrapped := len(target.GetForms()) > 0 && !strings.HasPrefix(target.GetForms()[len(target.GetForms())-1]+" ", shell.ProgramName(words[0])+" ")
	if wrapped || strings.HasPrefix(last, "-") || strings.Contains(strings.Join(words[:length], " "), "'") {
		return target.GetValue()
	}
	return strings.Join(words[:length], " ")
}
