package survey

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/cli/configtext"
	"github.com/agentgate-mcp/agentgate/internal/clients"
)

// Entry is one server in a file. It has a Program, a URL or neither.
type Entry struct {
	File *File
	Name string
	// Key tells it from the file's other entries. Project is the folder that it is for, if any.
	Key, Project string
	// Program is the string that names the program, and Args the array of its arguments,
	// if any. Where one array holds both, Args is that array.
	Program, Args *configtext.Value
	URL           *configtext.Value

	node *configtext.Value
}

// Entries lists the file's servers.
func (f *File) Entries() (entries []*Entry) {
	if f.Err != nil {
		return nil
	}
	var follow func(v *configtext.Value, names []string, list, project string)
	follow = func(v *configtext.Value, names []string, list, project string) {
		for _, member := range v.Members() {
			switch {
			case len(names) == 0:
				e := &Entry{File: f, Name: member.Name, Key: fmt.Sprintf("%q", []string{list, project, member.Name}), Project: cmp.Or(project, f.Workspace)}
				// opencode has kept servers both in "mcp" and in "mcp/servers".
				if e.read(member); member.Kind() == configtext.Object && (e.Program != nil || e.URL != nil || !slices.Contains(f.Lists, list+"/"+e.Name)) {
					entries = append(entries, e)
				}
			case names[0] == "*":
				follow(member, names[1:], list, member.Name)
			case names[0] == member.Name:
				follow(member, names[1:], list, project)
			}
		}
	}
	for _, list := range f.Lists {
		follow(f.Document.Root, strings.Split(list, "/"), list, "")
	}
	return entries
}

// read knows every client's way to write an entry. None of them conflict.
func (e *Entry) read(node *configtext.Value) {
	e.node = node
	if nested := node.Get("transport"); nested.Kind() == configtext.Object { // Cline
		node = nested
	}
	switch command := node.Get("command"); command.Kind() {
	case configtext.Object: // Zed, formerly
		e.Program, e.Args = command.Get("path"), command.Get("args")
	case configtext.Array: // opencode
		if words := command.Items(); len(words) > 0 {
			e.Program, e.Args = words[0], command
		}
	default:
		e.Program, e.Args = command, node.Get("args")
	}
	for _, name := range []string{"httpUrl", "serverUrl", "url"} {
		if url := node.Get(name); e.URL == nil && url.Kind() == configtext.String && url.Text() != "" {
			e.URL = url
		}
	}
	if e.Program.Kind() != configtext.String || e.Program.Text() == "" {
		e.Program, e.Args = nil, nil
	}
	if e.Program != nil && e.URL != nil {
		switch node.Get("type").Text() {
		case "": // which of the two a client takes is not known
		case "stdio", "local":
			e.URL = nil
		default:
			e.Program, e.Args = nil, nil
		}
	}
}

// InOneArray reports whether the program is the first element of Args.
func (e *Entry) InOneArray() bool { return len(e.Args.Items()) > 0 && e.Args.Items()[0] == e.Program }

// Words is the command line.
func (e *Entry) Words() []*configtext.Value {
	switch {
	case e.Program == nil:
		return nil
	case e.InOneArray():
		return e.Args.Items()
	}
	return append([]*configtext.Value{e.Program}, e.Args.Items()...)
}

// Command is the command line, as text.
func (e *Entry) Command() (command []string) {
	for _, word := range e.Words() {
		command = append(command, word.Text())
	}
	return command
}

// IsWrapped reports whether the entry's program is the shim.
func (e *Entry) IsWrapped() bool { return isShim(e.Program.Text()) }

func isShim(program string) bool {
	return strings.TrimSuffix(strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:]), ".exe") == "agentgate"
}

// Wrapping splits the command line of an entry that the installer wrapped: the shim,
// its flags, "--", the server.
func (e *Entry) Wrapping() (flags []string, ok bool) {
	command := e.Command()
	if !e.IsWrapped() || len(command) < 7 || command[1] != "--name" || command[3] != "--agent" || !slices.Contains(clients.IDs(), command[4]) {
		return nil, false
	}
	count := 4 + slices.Index(command[5:len(command)-1], "--")
	return command[1 : 1+count], count >= 4
}

// usesVariable reports whether the client would put something else in place of part of a text.
func (e *Entry) usesVariable(text string) bool {
	return slices.ContainsFunc(clients.ByID(e.File.Client).Variables, func(opening string) bool { return strings.Contains(text, opening) })
}
