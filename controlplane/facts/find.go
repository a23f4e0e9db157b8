package facts

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/shell"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	// MaxTargets is how many paths, commands and hosts one call may hold.
	MaxTargets = 10_000
	// MaxPathBytes is the length of the longest path in a call.
	MaxPathBytes = 64 << 10
	// MaxCommandBytes is how long all the commands of a call may be together.
	MaxCommandBytes = 4 * shell.MaxBytes
	// maxNameBytes is how much of an argument's dotted path is kept.
	maxNameBytes = 512
)

var errTooManyTargets = fmt.Errorf("the call holds more than %d paths, commands and hosts; split it up", MaxTargets)

// Input is a call, and what is already known about it.
type Input struct {
	Method string
	// Name is that of the tool or prompt.
	Name      string
	URIs      []string
	Arguments jsontree.Value
	// Tool may be nil: it is then known by its name alone.
	Tool  *Tool
	Hints *Hints
	// SecretKinds are the secret rules that matched, and Labels are the session's.
	SecretKinds, Labels []string
}

// Call is what was found out about a call. Nothing in it is masked.
type Call struct {
	Facts *pb.Facts
	// File is the resolved path of the call's local file, if it has exactly one
	// and sends nothing outward.
	File string
	// Gives lists the labels that the session gains if the call is allowed.
	Gives []string
	// Bodies lists the dotted paths of the arguments that hold a local file's contents.
	Bodies []string
	// Guarded is the targets, and also those that a policy's hints took away or weakened.
	Guarded []*pb.Target
}

// Find works out a call's facts. An error is a reason to refuse the call.
func (p *Place) Find(in Input) (*Call, error) {
	switch {
	case in.Method != "tools/call":
		in.Tool, in.Hints = &Tool{risk: Read}, nil
	case in.Tool == nil:
		in.Tool = ParseTool(in.Name, nil)
	}
	call, err := p.find(in)
	if h := in.Hints; err != nil || h == nil || len(h.Arguments) == 0 && h.Risk == nil && h.Remote == nil {
		return call, err
	}
	in.Hints = nil
	unhinted, err := p.find(in)
	if err != nil {
		return nil, err
	}
	call.Guarded = slices.Concat(call.Guarded, unhinted.Guarded)
	return call, nil
}

// A finder gathers the facts of one call.
type finder struct {
	Input
	place  *Place
	remote bool
	facts  pb.Facts
	call   Call
	risk   Risk
	err    error

	// Room for an ordinary call, so that it takes one allocation.
	dottedRoom [32]byte
	targetRoom [2]*pb.Target

	decoded  bool   // the value being visited was JSON within a string
	dotted   []byte // of the value being visited
	judged   int    // how many values have had a meaning
	scripts  int    // how many bytes of commands have been read
	scratch  []byte
	expander paths.Expander
	seen     map[targetKey]bool

	localFiles, addressed, showsFiles, showsUntrusted, posts, sql bool
	fetches                                                       bool // a command shows what a host answers
	strayProgram                                                  bool // a command may reach anywhere
}

// A site is where in the arguments a value lies.
type site struct {
	name     string
	kind     kind
	schema   *schema
	array    *schema // of the array that the value is in
	beside   siblings
	bases    []string
	unlisted bool
	hinted   bool
}

// siblings is what the other members of an object say about a value.
type siblings struct {
	isURL, namesOnly, payload, environment bool
	words                                  []string // that follow a command
}

func (s *siblings) note(m *member) {
	given := len(m.value.Raw()) > len("null")
	switch {
	case m.name == "isUrl":
		s.isURL = m.value.IsTrue()
	case m.name == "searchType":
		s.namesOnly = m.value.Is("files") && m.schema != nil
	case m.name == "body" || m.name == "data" || m.name == "json" || m.name == "payload":
		s.payload = s.payload || given
	case isEnvironment(m.name):
		s.environment = s.environment || given
	}
}

func (p *Place) find(in Input) (*Call, error) {
	f := &finder{Input: in, place: p, risk: in.Tool.hintedRisk(in.Hints), remote: p.Remote || in.Tool.is(remotePaths)}
	if in.Hints != nil && in.Hints.Remote != nil {
		f.remote = *in.Hints.Remote
	}
	f.dotted, f.facts.Targets = f.dottedRoom[:0], f.targetRoom[:0]
	top := site{schema: in.Tool.schema, bases: p.bases}
	for _, uri := range in.URIs {
		f.addResource(uri, top)
	}
	f.visit(in.Arguments, top)
	f.addImpliedFolder(top)
	if f.err != nil {
		return nil, f.err
	}
	f.conclude()
	return &f.call, nil
}

func (f *finder) visit(value jsontree.Value, at site) {
	if f.err != nil {
		return
	}
	if hinted := f.hintHere(); hinted != unknownKind {
		at.kind, at.hinted = hinted, true
	}
	switch kind := value.Kind(); {
	case at.kind == launchKind && kind != jsontree.Null && string(value.Raw()) != "false":
		f.risk |= Execute
		at.kind = unknownKind
		f.visit(value, at)
	case kind == jsontree.Object:
		f.visitObject(value, at)
	case kind == jsontree.Array && at.kind == commandKind && isArgv(value):
		f.addCommand(value, at)
	case kind == jsontree.Array:
		at.array, at.schema = at.schema, at.schema.element()
		length := len(f.dotted)
		for position, element := range value.Elements() {
			f.step(length, strconv.Itoa(position))
			f.visit(element, at)
		}
		f.dotted = f.dotted[:length]
	case kind == jsontree.String:
		f.visitString(value, at)
		f.visitEncoded(value, at)
	}
}

func (f *finder) hintHere() kind {
	if f.Hints == nil || len(f.Hints.Arguments) == 0 || len(f.dotted) > maxNameBytes {
		return unknownKind
	}
	return f.Hints.kindAt(string(f.dotted))
}

func (f *finder) step(length int, name string) {
	f.dotted = f.dotted[:length]
	if length > 0 {
		f.dotted = append(f.dotted, '.')
	}
	f.dotted = append(f.dotted, name...)
}

func (f *finder) argument(at site) string {
	if string(f.dotted) == at.name && len(at.name) <= maxNameBytes && utf8.ValidString(at.name) {
		return at.name
	}
	return strings.ToValidUTF8(string(f.dotted[:min(len(f.dotted), maxNameBytes)]), "")
}

func isArgv(array jsontree.Value) bool {
	for _, element := range array.Elements() {
		if element.Kind() == jsontree.Object || element.Kind() == jsontree.Array {
			return false
		}
	}
	return true
}

type member struct {
	site
	value  jsontree.Value
	judged bool
}

func (f *finder) visitObject(object jsontree.Value, at site) {
	members := make([]member, 0, 4)
	bases, hasCommand, length := at.bases, false, len(f.dotted)
	var beside siblings
	allListed := true
	for key, value := range object.Members() {
		name := f.Tool.nameOf(key.Decode(&f.scratch))
		m := member{name: name.text, bases: at.bases, value: value}
		var listed bool
		m.schema, listed = at.schema.member(m.name)
		m.unlisted = at.unlisted || !listed
		m.kind, allListed = name.kindGiven(m.schema), allListed && at.schema.lists(m.name)
		if at.hinted && (at.kind == textKind || at.kind == bodyKind) {
			m.kind, m.hinted = at.kind, true
		}
		f.step(length, m.name)
		if hinted := f.hintHere(); hinted != unknownKind {
			m.kind, m.hinted = hinted, true
		}
		beside.note(&m)
		if m.kind == baseKind && !f.remote && value.Text() != "" && len(bases) <= MaxBases {
			folder := paths.Local(value.Text(), f.place.Home, at.bases)
			bases = appendNew(appendNew(slices.Clip(bases), folder.Value), folder.Resolved...)
		}
		hasCommand = hasCommand || m.kind == commandKind && (value.Kind() == jsontree.String || value.Kind() == jsontree.Array && isArgv(value))
		members = append(members, m)
	}
	if hasCommand {
		beside.words = commandWords(members)
	}
	for i := range members {
		m, before := &members[i], f.judged
		m.beside = beside
		if m.kind != baseKind {
			m.bases = bases
		}
		f.step(length, m.name)
		if m.unlisted && length == 0 && len(f.facts.Unlisted) < MaxTargets {
			f.facts.Unlisted = append(f.facts.Unlisted, f.argument(m.site))
		}
		if m.judged = hasCommand && (m.kind == wordsKind || isEnvironment(m.name)); !m.judged { // those go with the command
			f.visit(m.value, m.site)
			m.judged = f.judged > before
		}
	}
	f.dotted = f.dotted[:length]
	if !allListed {
		f.refuseTwins(members, at.schema)
	}
}

func isEnvironment(name string) bool {
	return strings.EqualFold(name, "env") || strings.EqualFold(name, "environment")
}

// refuseTwins guards against servers that match names without regard to case.
func (f *finder) refuseTwins(members []member, s *schema) {
	var spellings map[string]int // to the member's position
	for i := range members {
		m, twin := &members[i], ""
		if _, listed := s.member(m.name); !listed && m.judged {
			twin = s.twin(m.name)
		}
		if len(members) > 1 {
			if spellings == nil {
				spellings = make(map[string]int, len(members))
			}
			folded := paths.Fold(m.name)
			position, repeated := spellings[folded]
			if other := &members[position]; repeated && (other.judged || m.judged) && (!s.lists(other.name) || !s.lists(m.name)) {
				twin = other.name
			}
			spellings[folded] = i
		}
		if twin != "" && f.err == nil {
			f.err = fmt.Errorf("the argument %.64q differs only in case from %.64q, and servers disagree on which one counts", m.name, twin)
		}
	}
}

func (f *finder) visitString(value jsontree.Value, at site) {
	switch at.kind {
	case textKind:
	case bodyKind:
		if f.judged++; len(f.dotted) <= maxNameBytes && !at.unlisted && !f.decoded {
			f.call.Bodies = append(f.call.Bodies, f.argument(at))
		}
	case commandKind, commandsKind, shellKind, codeKind:
		f.addCommand(value, at)
	case pathKind, folderKind, remotePathKind, baseKind:
		f.addPathOrURL(value.Text(), at)
	case urlKind:
		f.addURL(value.Text(), at)
	case sqlKind, queryKind:
		if !f.Tool.is(onDatabase) && at.kind == queryKind {
			return
		}
		if risk, isSQL := sqlRisk(value.Text()); isSQL || at.kind == sqlKind {
			f.risk, f.sql, f.judged = f.risk|risk, true, f.judged+1
		}
	case patternKind:
		if folder := paths.LiteralFolder(value.Text()); shapeOf([]byte(folder)) == pathKind {
			f.addPath(folder, at)
		}
	case routeKind:
		if strings.Contains(value.Text(), "://") {
			f.addURL(value.Text(), at)
		}
	default:
		f.visitByShape(value, at)
	}
}

func (f *finder) visitByShape(value jsontree.Value, at site) {
	text := value.Decode(&f.scratch)
	switch shape := shapeOf(text); {
	case shape == pathKind:
		f.addPath(string(text), at)
	case shape == urlKind:
		f.addURL(string(text), at)
	case at.name == "image" && len(text) > 0 && containsAny(f.Tool.Name, "kubectl", "pods", "docker", "container"):
		f.addURL(imageRegistry(string(text)), at)
	case at.kind == verbKind && len(text) <= len("DELETE"):
		switch strings.ToUpper(string(text)) {
		case "DELETE":
			f.risk |= Write | Destructive
		case "POST", "PUT", "PATCH":
			f.risk |= Write
		}
	}
}

// addImpliedFolder gives a search that names no folder the one that it starts in.
func (f *finder) addImpliedFolder(at site) {
	searches := f.Name == "Grep" || f.Name == "Glob" || f.risk == Read && f.Tool.is(recurses) && f.Tool.schema.lists("path") &&
		(f.Tool.is(onFiles) || strings.Contains(f.Name, "grep"))
	if f.Method == "tools/call" && searches && !f.remote && f.Arguments.Get("path").Text() == "" && len(at.bases) > 0 {
		f.step(0, "path")
		f.addPath(".", at)
	}
}
