package facts

import (
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
)

// A kind is what an argument carries.
type kind uint8

const (
	unknownKind kind = iota // its value's shape decides
	pathKind
	folderKind
	remotePathKind
	commandKind
	commandsKind
	codeKind
	urlKind
	sqlKind
	bodyKind
	textKind

	baseKind    // a path, in which the call's relative paths may lie
	wordsKind   // more words of the command beside it
	shellKind   // the shell that runs the command beside it
	launchKind  // how to start a program
	queryKind   // SQL or search text
	verbKind    // perhaps an HTTP method
	patternKind // a glob of paths
	routeKind   // a glob of URLs
)

// ArgumentKinds are the words in which a policy says what an argument is.
func ArgumentKinds() []string {
	return []string{"path", "folder", "remote_path", "command", "commands", "code", "url", "sql", "body", "text"}
}

func (h *Hints) kindAt(dotted string) kind {
	if h == nil {
		return unknownKind
	}
	best := ""
	for pattern := range h.Arguments {
		// "*" sorts before every name, so the more exact pattern wins.
		if pattern > best && matchesSteps(pattern, dotted) {
			best = pattern
		}
	}
	return kind(slices.Index(ArgumentKinds(), h.Arguments[best]) + 1)
}

func matchesSteps(pattern, dotted string) bool {
	for {
		wanted, morePattern, patternGoesOn := strings.Cut(pattern, ".")
		step, moreSteps, stepsGoOn := strings.Cut(dotted, ".")
		if wanted != "*" && !strings.EqualFold(wanted, step) || patternGoesOn != stepsGoOn {
			return false
		}
		if !patternGoesOn {
			return true
		}
		pattern, dotted = morePattern, moreSteps
	}
}

// An argumentName is a name, and what it says in one tool.
type argumentName struct {
	text    string
	kind    kind
	certain bool // whatever the schema says
}

// nameOf has the names in the tool's schema ready.
func (t *Tool) nameOf(text []byte) argumentName {
	name, ready := t.names[string(text)]
	if !ready {
		name.text = string(text)
		name.kind, name.certain = t.kindOfWords(name.text)
	}
	return name
}

// kindGiven tells what an argument carries from its name and its schema.
func (n argumentName) kindGiven(s *schema) kind {
	if s != nil && s.choice {
		// A fixed word, as in command: "view". A value outside the set still shows by its shape.
		return verbKind
	}
	if !n.certain && s != nil && s.describedKind() != unknownKind {
		return s.describedKind()
	}
	return n.kind
}

func (t *Tool) kindOfWords(name string) (k kind, certain bool) {
	if name == "path" && !t.is(inBrowser) {
		return pathKind, true
	}
	words := splitWords(name)
	if len(words) == 0 {
		return unknownKind, false
	}
	if k := t.kindOfWholeName(strings.Join(words, "")); k != unknownKind {
		return k, true
	}
	switch strings.TrimRight(words[len(words)-1], "0123456789") {
	case "path", "paths", "file", "files", "filename", "filenames", "filepath", "filepaths", "dir", "dirs", "directory", "directories", "folder", "folders":
		if slices.Contains([]string{"json", "x", "url", "key", "api", "element", "exclude", "ignore"}, words[0]) {
			return textKind, false
		}
		return pathKind, true
	case "url", "urls", "uri", "uris", "host", "hosts", "hostname", "domain", "domains", "endpoint", "href", "webhook":
		return urlKind, true
	case "command", "cmd":
		return commandKind, true
	case "commands":
		return commandsKind, true
	case "id", "ids", "text", "message", "description", "title", "prompt", "comment", "pattern", "patterns", "regex", "glob",
		"selector", "summary", "subject", "observations", "thought", "reason", "element", "q", "body":
		return textKind, false
	case "source", "src", "destination", "dest", "dst", "target", "from", "to", "input", "output", "sources", "targets":
		if t.is(onFiles) && !t.is(inBrowser) {
			return pathKind, true
		}
	}
	return unknownKind, false
}

func (t *Tool) kindOfWholeName(name string) kind {
	when := func(condition bool, k kind) kind {
		if condition {
			return k
		}
		return unknownKind
	}
	named := func(part string) bool { return strings.Contains(strings.ToLower(t.Name), part) }
	switch name {
	case "path":
		return when(named("cookie"), textKind)
	case "filename", "pathname":
		return pathKind
	case "cwd", "workdir", "workingdir", "workingdirectory", "workingfolder", "repopath", "basedir", "basepath", "rootdir", "rootpath", "projectroot", "projectpath":
		return baseKind
	case "content", "contents", "oldtext", "newtext", "oldstring", "newstring", "oldstr", "newstr", "newsource", "filetext", "filecontent", "newcontent", "codeedit":
		return bodyKind
	case "text", "data", "body", "replacement", "patch", "diff":
		return when(t.is(onFiles) && !t.is(inBrowser), bodyKind)
	case "exec", "commandline", "cmdline", "argv":
		return commandKind
	case "clicommand":
		return commandsKind
	case "args", "arguments", "subcommand", "flags":
		return wordsKind
	case "shell":
		return shellKind
	case "input", "keys":
		return when(t.is(onProcess), commandKind)
	case "script":
		if t.is(inBrowser) || named("eval") {
			return codeKind
		}
		return commandKind
	case "code", "function", "expression":
		return when(t.is(executes), codeKind)
	case "initscript", "javascript", "manifest", "patchdata":
		return codeKind
	case "value", "values", "target", "starttarget", "endtarget", "key", "name", "filter", "textgone":
		return when(t.is(inBrowser), textKind)
	case "resource":
		return when(named("resources_create"), codeKind)
	case "launchoptions", "allowdangerous":
		return launchKind
	case "sql":
		return sqlKind
	case "query", "queries", "statement":
		return queryKind
	case "method", "httpmethod":
		return verbKind
	case "pattern":
		if t.is(inBrowser) && named("route") {
			return routeKind
		}
		return when(t.is(namesOnly), patternKind)
	}
	return unknownKind
}

// shapeOf recognises a value that is nothing but a path or a URL.
func shapeOf(value []byte) kind {
	if len(value) < 1 || len(value) > paths.MaxBytes && !startsLikeTarget(value) {
		return unknownKind
	}
	text := strings.TrimSpace(string(value))
	scheme := hosts.Scheme(text)
	switch {
	case scheme == "file" || scheme != "" && strings.HasPrefix(text[len(scheme)+1:], "//"):
		return urlKind
	case strings.Contains(text, "\n"):
		return unknownKind
	case paths.IsAbs(text), text == "~", text == "..", strings.HasPrefix(text, "~/"), strings.HasPrefix(text, "./"),
		strings.HasPrefix(text, "../"), strings.Contains(text, "/../") && !strings.Contains(text, " "):
		return pathKind
	}
	return unknownKind
}

func startsLikeTarget(value []byte) bool {
	return strings.ContainsRune("/~.", rune(value[0])) || hosts.Scheme(string(value[:16])) != ""
}

// imageRegistry returns the host in a container image's name, such as ghcr.io/a/b:1.
func imageRegistry(image string) string {
	first, _, found := strings.Cut(image, "/")
	if found && (strings.ContainsAny(first, ".:") || first == "localhost") {
		return first
	}
	return "docker.io"
}
