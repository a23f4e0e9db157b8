package facts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// serverDestination stands for the connection's own server, whatever its name.
const serverDestination = "server"

func (f *finder) add(target *pb.Target, at site) {
	if len(f.facts.Targets) == MaxTargets {
		f.err = errTooManyTargets
		return
	}
	f.judged++
	target.Argument, target.Unlisted = f.argument(at), at.unlisted
	f.facts.Targets = append(f.facts.Targets, target)
}

func (f *finder) addResource(uri string, at site) {
	f.step(0, "uri")
	at.kind = urlKind
	switch hosts.Scheme(hosts.Tidy(uri)) {
	case "":
		if shapeOf([]byte(uri)) == pathKind {
			f.addPath(uri, at)
		}
	case "file", "http", "https", "ws", "wss", "ftp", "sftp", "ssh", "smtp", "imap":
		f.addressed = true
		f.addURL(uri, at)
	case "postgres", "postgresql", "mysql", "sqlite", "mongodb":
		f.sql = true
	}
	f.dotted = f.dotted[:0]
}

// addPathOrURL takes a path argument that holds a URL for both, unless the call says which.
func (f *finder) addPathOrURL(text string, at site) {
	if scheme := hosts.Scheme(text); scheme != "" && scheme != "file" && strings.HasPrefix(text[len(scheme)+1:], "//") {
		f.addURL(text, at)
		if at.beside.isURL && f.Tool.schema.lists("isUrl") {
			f.addressed = true
			return
		}
	}
	f.addPath(text, at)
}

func pathTarget(reading paths.Reading) *pb.Target {
	return &pb.Target{
		Kind: pb.TargetPath, Value: reading.Value, Resolved: reading.Resolved, Forms: reading.Forms,
		Opaque: reading.Opaque, Folded: reading.Folded,
	}
}

func (f *finder) readLocal(text string, bases []string) paths.Reading {
	reading := paths.Local(text, f.place.Home, bases[:min(len(bases), MaxBases)])
	reading.Opaque = reading.Opaque || len(bases) > MaxBases && !paths.IsAbs(text)
	return reading
}

func (f *finder) addPath(text string, at site) {
	name := strings.ToLower(at.name)
	remote := at.kind == remotePathKind || f.remote && (f.place.Remote || !strings.HasPrefix(name, "local"))
	if text == "" && (remote || at.kind == baseKind) || f.err != nil {
		return
	}
	if len(text) > MaxPathBytes {
		if strings.ContainsAny(text, `.\%`) {
			f.err = fmt.Errorf("the path in %q is longer than %d bytes", f.argument(at), MaxPathBytes)
			return
		}
		// More likely a file's encoded contents. The NUL keeps it from satisfying an allow rule.
		text = paths.Clean(text)
		text = text[:min(len(text), paths.MaxBytes)] + "\x00"
	}
	origin := name == "source" || name == "src" || name == "from"
	leftAlone := f.Tool.is(copies) && (origin || f.Tool.is(sends) && !f.Tool.is(visits)) || f.Tool.is(stages) && at.kind != baseKind
	// A screenshot only reads the page, and still writes the file that it is given.
	saved := at.kind != urlKind && (f.Tool.is(inBrowser) && !f.Tool.is(sends) || at.schema != nil && at.schema.saved ||
		containsAny(name, "output", "save", "dest") || name == "requestfilepath" || name == "responsefilepath")
	writes := saved || f.Tool.hintedRisk(f.Hints)&(Write|Destructive) != 0 && !leftAlone && at.kind != urlKind
	var reading paths.Reading
	if remote {
		reading = paths.Remote(text, f.place.Home)
	} else if reading = f.readLocal(text, at.bases); writes && !origin && at.kind != baseKind && !f.Tool.is(needsFiles) {
		reading.MayCreate()
	}
	target := pathTarget(reading)
	target.Remote, target.Writes = remote, writes
	target.Folder = at.kind == folderKind ||
		f.Tool.is(recurses) && !at.beside.namesOnly && (at.kind != baseKind || f.risk == Read)
	if saved {
		f.risk |= Write
	}
	f.localFiles = f.localFiles || !remote && !at.unlisted
	f.showsFiles = f.showsFiles || !remote && !writes && !f.Tool.is(stages) && (!f.Tool.is(namesOnly) || f.Tool.is(recurses))
	f.add(target, at)
}

func (f *finder) addURL(text string, at site) {
	if tidy := hosts.Tidy(text); paths.IsFileURI(tidy) {
		at.kind = urlKind
		f.addPath(tidy, at)
		return
	} else if scheme := hosts.Scheme(tidy); scheme == "javascript" || scheme == "data" && f.Tool.is(inBrowser) {
		f.addCode(tidy, at)
		return
	}
	if strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "//") && !strings.HasPrefix(text, `/\`) || strings.HasPrefix(text, "~/") {
		// A server that takes "a URL or a path" would open it. An endpoint such as /users is no file.
		if len(text) > MaxPathBytes {
			f.addPath(text, at)
		} else if reading := f.readLocal(text, at.bases); reading.Exists && reading.Value != "/" && !f.remote {
			f.addPath(text, at)
		}
		return
	}
	primary := slices.Contains([]string{"url", "uri", "urls", "endpoint", "host"}, at.name) && f.Tool.schema.lists(at.name)
	if f.addHosts(text, at, false) && at.kind == urlKind && !at.unlisted && !f.Tool.is(sends) && (f.Tool.is(visits|inBrowser) || primary) {
		f.addressed = true
	}
	f.posts = f.posts || at.beside.payload
}

func (f *finder) addHosts(address string, at site, operand bool) bool {
	found := hosts.Find(address)
	for _, host := range found {
		f.add(&pb.Target{Kind: pb.TargetHost, Value: host, Operand: operand, Opaque: !hosts.Plausible(host)}, at)
	}
	return len(found) > 0
}

// conclude derives what follows from all the targets together.
func (f *finder) conclude() {
	var away []string
	hasHost, hasCommand := false, false
	for _, target := range f.facts.Targets {
		hasCommand = hasCommand || target.Kind == pb.TargetCommand
		if target.Kind == pb.TargetHost && (!target.Operand || f.risk&Network != 0 || f.strayProgram) {
			hasHost = true
			if f.place.Remote || !hosts.IsLoopback(target.Value) {
				away = append(away, target.Value)
			}
		}
	}
	f.showsUntrusted = f.showsUntrusted || len(away) > 0 && (f.addressed || f.fetches || f.risk&Write == 0) || f.Tool.is(showsUntrusted) && f.Tool.risk == Read && !f.localFiles && !hasHost
	if hasHost {
		f.risk |= Network
	}
	if f.posts && hasHost {
		f.risk |= Write
	}
	if len(f.SecretKinds) > 0 {
		f.risk |= Secret
	}
	f.facts.Destinations = append(f.facts.Destinations, away...)
	if f.reachesServer(hasHost, hasCommand) {
		f.facts.Destinations = append(f.facts.Destinations, serverDestination)
	}
	slices.Sort(f.facts.Destinations)
	f.facts.Destinations = slices.Compact(f.facts.Destinations)
	f.facts.Outward = len(f.facts.Destinations) > 0
	f.facts.Risk, f.facts.SecretKinds, f.facts.Labels = f.risk.Names(), f.SecretKinds, f.Labels
	f.call.Facts, f.call.Guarded, f.call.Gives = &f.facts, f.facts.Targets, f.labels()
	if f.facts.Outward || hasHost || hasCommand {
		f.call.Bodies = nil // a hidden value that was put back could leave
	} else {
		f.call.File = onlyFile(f.facts.Targets)
	}
}

// reachesServer reports whether the call goes somewhere that its targets do not name.
func (f *finder) reachesServer(hasHost, hasCommand bool) bool {
	switch tool := f.Tool; {
	case f.Hints != nil && f.Hints.Outward != nil:
		return *f.Hints.Outward
	case f.addressed && hasHost && !hasCommand:
		return false
	case f.remote || tool.is(sends):
		return true
	case hasCommand:
		return !tool.is(executes|onProcess) && !tool.is(closedWorld)
	case f.localFiles:
		// A tool that applies a manifest is given a file too, and does not change that.
		onDisk := f.risk&Write == 0 || tool.is(closedWorld) || tool.is(onFiles|editsFiles) && !tool.is(showsUntrusted)
		return tool.is(openWorld) || !onDisk
	case f.Method == "tools/call" && f.risk == Read && len(f.Arguments.Raw()) <= len("{}"):
		return false // it carries nothing
	}
	return !f.Tool.is(closedWorld)
}

func (f *finder) labels() []string {
	if f.Hints != nil && f.Hints.Labels != nil {
		return f.Hints.Labels
	}
	switch private := f.showsFiles || f.sql; {
	case f.showsUntrusted && private:
		return builtInLabels[:]
	case f.showsUntrusted:
		return builtInLabels[:1:1]
	case private:
		return builtInLabels[1:]
	}
	return nil
}

var builtInLabels = [...]string{pb.LabelUntrusted, pb.LabelPrivate}

func onlyFile(targets []*pb.Target) string {
	file := ""
	for _, target := range targets {
		resolved := Resolved(target)
		if target.Remote || target.Opaque || target.Unlisted || len(resolved) > 1 || file != "" && file != resolved[0] {
			return ""
		}
		file = resolved[0]
	}
	return file
}
