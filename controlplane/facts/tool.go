package facts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// Tool is what a tool's name and definition say about it. It never changes.
type Tool struct {
	Name string

	schema *schema
	names  map[string]argumentName
	traits trait
	risk   Risk
}

// Hints is what a policy says about a tool. It overrides what would be derived.
type Hints struct {
	// Arguments maps dotted paths, in which * stands for any one step, to ArgumentKinds.
	Arguments map[string]string
	// Risk and Labels are nil when they are not stated.
	Risk, Labels    []string
	Remote, Outward *bool
}

// A trait is something that the words of a tool's name, or its definition, say.
type trait uint32

const (
	reads trait = 1 << iota
	changes
	changesPerhaps // the word is as often a noun: get_commit, list_runs
	destroys
	executes
	sends
	visits    // it goes to the address that it is given
	recurses  // it reaches what is beneath a folder
	copies    // it leaves its source alone
	namesOnly // it lists names, and shows no contents
	onFiles
	editsFiles // if it is given a path, that is what it changes
	needsFiles // it changes only files that exist
	stages     // it changes a repository, and not the files that it is given
	inBrowser
	onDatabase
	onProcess
	showsUntrusted
	remotePaths
	openWorld
	closedWorld
)

func (t *Tool) is(traits trait) bool { return t.traits&traits != 0 }

func traitsOf(word string) trait {
	switch word {
	case "read", "get", "view", "show", "describe", "inspect", "query", "lookup", "diff", "blame",
		"count", "cat", "head", "tail", "recommend", "suggest", "explain", "retrieve", "sequentialthinking":
		return reads
	case "list", "ls", "tree", "glob", "find", "stat":
		return reads | namesOnly
	case "search", "grep", "ripgrep", "rg":
		return reads | recurses
	case "snapshot", "screenshot", "heapsnapshot":
		return reads | inBrowser
	case "fetch", "navigate", "browse", "scrape", "crawl":
		return reads | visits
	case "http", "curl", "network", "goto":
		return visits
	case "download":
		return visits | changesPerhaps
	case "write", "edit", "append", "replace", "save", "mkdir", "touch":
		return changes | editsFiles
	case "git", "editor":
		return editsFiles
	case "create", "update", "insert", "modify", "put", "set", "add":
		return changes
	case "commit", "merge", "apply", "patch", "start", "stop", "checkout", "install", "approve", "close", "cancel", "mark", "fix", "reset":
		return changesPerhaps
	case "move", "mv", "rename":
		return changes | recurses | onFiles
	case "copy", "cp", "zip", "compress", "tar", "backup":
		return changesPerhaps | recurses | copies | onFiles
	case "delete", "remove", "rm", "rmdir", "drop", "destroy", "purge", "truncate", "wipe", "erase", "kill", "terminate", "unlink", "uninstall", "trash":
		return changes | destroys | recurses
	case "exec", "execute", "eval", "evaluate", "spawn":
		return changes | executes
	case "run", "deploy", "bash", "shell", "powershell":
		return changesPerhaps | executes
	case "send", "publish", "forward":
		return changes | sends | copies
	case "upload", "sync":
		return changes | sends | recurses | copies
	case "post", "push", "share", "reply", "submit", "tweet", "notify", "attach":
		return changesPerhaps | sends
	case "file", "files", "directory", "dir", "folder", "fs":
		return onFiles
	case "browser", "puppeteer", "playwright", "page":
		return inBrowser
	case "sql", "sqlite", "postgres", "mysql", "database", "db", "table", "tables", "migration":
		return onDatabase
	case "process", "terminal", "tmux":
		return onProcess
	case "web", "mail", "email", "emails", "gmail", "inbox", "issue", "issues", "comment", "comments", "pull", "ticket", "tickets",
		"discussion", "discussions", "conversations", "slack", "notifications", "tweets", "rss", "feed":
		return showsUntrusted
	}
	return 0
}

// splitWords splits snake_case, kebab-case, dotted and camelCase names.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		if previous = r; !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = ' '
		}
		spaced.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
	}
	return strings.Fields(spaced.String())
}

// ParseTool reads a tool's definition. With none, the tool is known by its name alone.
func ParseTool(name string, definition []byte) *Tool {
	var root jsontree.Value
	if len(definition) > 0 {
		root, _ = jsontree.Parse(definition, jsontree.DefaultDepth)
	}
	schema, arguments := parseSchema(root.Get("inputSchema"))
	t := &Tool{Name: name, schema: schema, names: make(map[string]argumentName, len(arguments))}
	words := splitWords(name)
	var verb trait // the first word that says what the tool does
	for i, word := range words {
		traits := traitsOf(word)
		// git_log and resolve-library-id read; log_in and resolve_ticket do not.
		if last := words[len(words)-1]; (word == "log" || word == "status") && i == 1 && word == last || word == "resolve" && last == "id" {
			traits = reads
		}
		if verb == 0 && traits&(reads|changes|changesPerhaps) != 0 {
			verb = traits
		}
		t.traits |= traits
	}
	t.refine(words, strings.ToLower(root.Get("description").Text()))
	t.risk = t.deriveRisk(words, verb, root.Get("annotations"))
	for _, argument := range arguments {
		t.names[argument] = t.nameOf([]byte(argument))
	}
	return t
}

// refine corrects the traits that single words get wrong.
func (t *Tool) refine(words []string, description string) {
	has := func(word string) bool { return slices.Contains(words, word) }
	if has("search") && has("files") && (t.schema.lists("excludePatterns") || description != "" && !containsAny(description, "content", "regex", "text", "grep")) {
		t.traits = t.traits&^recurses | namesOnly
	}
	if has("info") {
		t.traits |= namesOnly
	}
	if (has("query") || has("queries")) && !has("docs") && !has("documentation") && !has("web") {
		t.traits |= onDatabase
	}
	if t.is(onDatabase) {
		t.traits &^= executes
	}
	if has("browser") && has("drop") {
		t.traits = t.traits&^destroys | sends | copies
	}
	if has("git") && (has("add") || has("commit")) {
		t.traits |= stages
	}
	if has("edit") || has("git") || t.is(destroys) {
		t.traits |= needsFiles
	}
	if has("git") && (has("pull") || has("fetch") || has("clone")) {
		t.traits = t.traits&^showsUntrusted | changes | sends
	}
	s := t.schema
	if s.lists("owner") && s.lists("repo") || s.lists("project_id") && (s.lists("ref") || s.lists("branch") || s.lists("entrypoint_path")) ||
		s.lists("bucket") && !t.is(sends|visits) || has("gist") {
		t.traits |= remotePaths
	}
}

func (t *Tool) deriveRisk(words []string, verb trait, annotations jsontree.Value) Risk {
	hint := func(name string) string { return string(annotations.Get(name).Raw()) }
	joinsVerbs := slices.Contains(words, "and") || slices.Contains(words, "or") || slices.Contains(words, "then")
	nameReads := verb&reads != 0 && !t.is(changes) && (!joinsVerbs || !t.is(changesPerhaps)) || t.Name == "git_branch"
	// Some SDKs fill in the protocol's defaults for a tool whose author said nothing.
	silent := hint("readOnlyHint") == "" ||
		hint("readOnlyHint")+hint("destructiveHint")+hint("idempotentHint")+hint("openWorldHint") == "false"+"true"+"false"+"true"
	switch {
	case hint("openWorldHint") == "false":
		t.traits |= closedWorld
	case hint("openWorldHint") == "true" && (!silent || hint("readOnlyHint") == ""):
		t.traits |= openWorld
	}
	risk := Write
	switch {
	case hint("readOnlyHint") == "true" && verb&(changes|executes) == 0 && !t.is(destroys) && (!joinsVerbs || nameReads),
		nameReads && (silent || t.is(inBrowser) && slices.Contains(words, "navigate")):
		risk = Read
		t.traits &^= sends | executes
	case t.is(destroys) || hint("destructiveHint") == "true" || slices.Contains(words, "reset"):
		risk |= Destructive
	}
	if t.is(executes) {
		risk |= Execute
	}
	if t.is(sends) || t.is(visits) && !t.is(inBrowser) {
		risk |= Network
	}
	return risk
}

// Risk is the tool's risk whatever its arguments. A call may add to it.
func (t *Tool) Risk(hints *Hints) []string { return t.hintedRisk(hints).Names() }

func (t *Tool) hintedRisk(hints *Hints) Risk {
	if hints != nil && hints.Risk != nil {
		return RiskOf(hints.Risk)
	}
	return t.risk
}
