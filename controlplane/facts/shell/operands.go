package shell

import (
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts/hosts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/paths"
)

// arguments notes a program's operands, as it is known to treat them.
func (r *reader) arguments(program string, words []word) Effects {
	switch program {
	case "git":
		return r.git(words)
	case "find":
		return r.find(words)
	case "cd", "pushd":
		r.enter(append(positionals(words), word{text: "~"})[0])
		return Effects{Local: true, ReadsOnly: true}
	}
	switch habitOf(program) {
	case prints:
		r.operands(words, Operand{})
	case reads:
		writes := program == "sed" && hasOption(words, "iI", "--in-place") || has("sort tree base64", program) && hasOption(words, "o", "--output")
		r.operands(words, Operand{File: program != "sed" && program != "jq", Writes: writes, Folder: program == "diff"})
		return Effects{Local: true, ReadsOnly: !writes}
	case searches:
		r.search(words, has("rg ag ack", program) || hasOption(words, "rRd", "--recursive", "--dereference-recursive", "--directories"))
	case changes:
		r.operands(words, Operand{File: true, Writes: true, Folder: hasOption(words, "Rr", "--recursive")})
		return Effects{Local: true}
	case removes:
		r.operands(words, Operand{File: true, Writes: true, Folder: true})
		return Effects{Local: true, Destructive: true}
	case transfers:
		return r.transfer(program, words)
	case packs:
		r.pack(program, words)
		return Effects{Local: true}
	case fetches:
		return r.fetch(program, words)
	case loads:
		for i, w := range words {
			output := strings.HasPrefix(w.text, "-o") || strings.HasPrefix(w.text, "--out") || i > 0 && has("-o --out --output", words[i-1].text)
			r.operands(words[i:i+1], Operand{Writes: output})
		}
		return Effects{}
	case unknown:
		r.operands(words, Operand{Writes: true})
		return Effects{Destructive: strings.HasPrefix(program, "mkfs") || has("kill pkill killall shutdown reboot", program)}
	}
	return Effects{Local: true, ReadsOnly: true}
}

func (r *reader) operand(w word, o Operand) {
	if r.spend(1, 0); w.text == "" || isStream(w.text) || r.err != nil {
		return
	}
	o.Text, o.Glob, o.Folders = w.text, w.glob, r.folders
	o.Opaque = o.Opaque || w.dynamic || w.glob || r.lost && !paths.IsAbs(w.text)
	r.Operands = append(r.Operands, o)
}

// operands notes words, and the files inside ones such as --out=x, -o/x, if=x, @x and /x:/y.
func (r *reader) operands(words []word, o Operand) {
	options := true
	for _, w := range words {
		option := options && isOption(w)
		options = options && w.text != "--"
		if !option {
			r.operand(w, o)
		}
		inner := w
		if _, value, found := strings.Cut(w.text, "="); found && !strings.Contains(w.text[:len(w.text)-len(value)], "://") {
			inner.text = value
		} else if start := strings.IndexAny(w.text, "/~.@"); option && start > 1 && w.text[1] != '-' {
			inner.text = w.text[start:]
		}
		if file, found := strings.CutPrefix(inner.text, "@"); found {
			inner.text, _, _ = strings.Cut(file, ";")
		}
		if mounted, _, found := strings.Cut(inner.text, ":"); found && strings.IndexAny(mounted, "/~") == 0 {
			inner.text = mounted
		}
		if inner.text != w.text {
			r.operand(inner, Operand{Writes: o.Writes, Folder: o.Folder && !option})
		}
	}
}

func isOption(w word) bool { return strings.HasPrefix(w.text, "-") }

func positionals(words []word) []word { return slices.DeleteFunc(slices.Clone(words), isOption) }

// hasOption looks for any of the letters in a cluster, or a long option by its start.
func hasOption(words []word, letters string, long ...string) bool {
	return slices.ContainsFunc(words, func(w word) bool {
		if strings.HasPrefix(w.text, "--") {
			return slices.ContainsFunc(long, func(name string) bool { return strings.HasPrefix(w.text, name) })
		}
		return isOption(w) && strings.ContainsAny(w.text, letters)
	})
}

// enter notes that later commands may run in another folder.
func (r *reader) enter(folder word) {
	r.operand(folder, Operand{File: true})
	r.lost = r.lost || folder.dynamic || folder.glob || len(folder.text) > paths.MaxBytes
	r.entered = nil
	for _, from := range r.folders {
		to := folder.text
		if from != "" && !paths.IsAbs(to) && !strings.HasPrefix(to, "~") {
			to = paths.Join(from, to)
		}
		if len(to) > paths.MaxBytes {
			to, r.lost = from, true
		}
		r.entered = r.union(r.entered, []string{to})
	}
	r.folders = r.union(r.folders, r.entered)
}

func (r *reader) search(words []word, recursive bool) {
	var files []word
	patternGiven := hasOption(words, "ef", "--regexp", "--file")
	for i := 0; i < len(words); i++ {
		switch w := words[i]; {
		case has("-A -B -C -m -g -t -e --glob --type --include --exclude --exclude-dir --regexp", w.text):
			i++
		case isOption(w):
			if !hasOption(words[i:i+1], "", "--include", "--exclude", "--glob") {
				r.operands(words[i:i+1], Operand{})
			}
		case patternGiven:
			files = append(files, w)
		default:
			patternGiven = true
		}
	}
	if recursive && len(files) == 0 {
		files = []word{{text: "."}}
	}
	r.operands(files, Operand{File: true, Folder: recursive})
}

func (r *reader) find(words []word) Effects {
	for len(words) > 0 && has("-H -L -P -E", words[0].text) {
		words = words[1:]
	}
	end := slices.IndexFunc(words, func(w word) bool { return isOption(w) || has("( !", w.text) })
	if end < 0 {
		end = len(words)
	}
	roots, deletes, runs, changes := words[:end], false, false, false
	for i := end; i < len(words); i++ {
		switch text := words[i].text; {
		case text == "-delete":
			deletes = true
		case has("-fprint -fprint0 -fprintf -fls", text) && i+1 < len(words):
			r.operand(words[i+1], Operand{File: true, Writes: true})
			changes = true
		case has("-exec -execdir -ok -okdir", text):
			start, first := i+1, len(r.Commands)
			for i < len(words) && !has("; +", words[i].text) {
				i++
			}
			r.nest(func() { r.command(words[start:i], nil, "") })
			r.obscure(first)
			runs = true
			changes = changes || slices.ContainsFunc(r.Commands[first:], func(c Command) bool { return !c.ReadsOnly })
		}
	}
	if len(roots) == 0 {
		roots = []word{{text: "."}}
	}
	r.operands(roots, Operand{File: true, Folder: deletes || runs, Writes: deletes || changes})
	return Effects{Local: true, ReadsOnly: !deletes && !changes, Destructive: deletes}
}

func (r *reader) transfer(program string, words []word) Effects {
	effects := Effects{Local: true}
	files := positionals(words)
	if has("rsync scp", program) {
		files = slices.DeleteFunc(files, func(w word) bool { return r.remoteFile(w, &effects) })
	}
	r.operands(slices.DeleteFunc(slices.Clone(words), func(w word) bool { return !isOption(w) }), Operand{Writes: true})
	replacesLink := program == "ln" && hasOption(words, "nh", "--no-dereference")
	if len(files) < 2 || effects.Network || replacesLink || hasOption(words, "tT", "--target-directory", "--no-target-directory") && program != "rsync" {
		uploads := effects.Network && len(files) > 0 && files[len(files)-1] != words[len(words)-1]
		r.operands(files, Operand{File: true, Writes: !uploads, Folder: true})
		return effects
	}
	sources, destination := files[:len(files)-1], files[len(files)-1]
	r.operands(sources, Operand{File: true, Folder: true, Writes: has("mv ln move-item", program)})
	into := Operand{File: true, Writes: true, Folder: true, Sources: texts(sources)}
	if slices.ContainsFunc(sources, func(w word) bool {
		return w.dynamic || strings.HasSuffix(w.text, ".") || program != "mv" && strings.HasSuffix(w.text, "/")
	}) {
		into.Sources = nil // their contents go in, under names that are not known
	}
	r.operand(destination, into)
	return effects
}

// remoteFile notes the host of user@host:path.
func (r *reader) remoteFile(w word, effects *Effects) bool {
	before, _, found := strings.Cut(w.text, ":")
	if !found || len(before) < 2 || strings.Contains(before, "/") {
		return false
	}
	if !strings.Contains(w.text, "://") {
		w.text = before
	}
	r.operand(w, Operand{Host: true})
	effects.Local, effects.Network = false, true
	return true
}

func (r *reader) pack(program string, words []word) {
	extracts := program == "unzip" || hasOption(words, "x", "--extract", "--get") ||
		program != "zip" && len(words) > 0 && len(words[0].text) < 8 && strings.Contains(words[0].text, "x")
	for _, w := range words {
		archive := slices.ContainsFunc([]string{".tar", ".tgz", ".zip", ".7z"}, func(s string) bool { return strings.Contains(w.text, s) })
		r.operands([]word{w}, Operand{Folder: true, Writes: extracts != archive})
	}
}

func (r *reader) fetch(program string, words []word) Effects {
	saves, valued := "-o --output --output-dir --output-document -D -c", "-d --data --data-binary --data-raw --data-urlencode --json "+
		"-F --form -T --upload-file -H --header -X --request -u --user -A -e -b -w -m --max-time --post-file --post-data"
	switch program {
	case "curl":
	case "wget":
		saves, valued = "-O -o -P --output-document", "--post-file --post-data --header -T -t -U"
	default:
		saves, valued = "-OutFile", "-i -p -l -o -F -w -c -InFile -Method -Body"
	}
	// With a proxy, a config file or a name's address overridden, the words do not say where it goes.
	addressed := has("curl wget", program) && !hasOption(words, "xK", "--proxy", "--config", "--resolve", "--connect-to", "--input-file", "--socks", "--preproxy")
	named := false
	for i := 0; i < len(words); i++ {
		w := words[i]
		flag := w.text
		if len(flag) > 2 && flag[0] == '-' && flag[1] != '-' && strings.Trim(flag[1:len(flag)-1], "sSfLkvq") == "" {
			flag = "-" + flag[len(flag)-1:]
		}
		switch {
		case i+1 < len(words) && (has(saves, flag) || has(valued, flag)):
			i++
			r.operands(words[i:i+1], Operand{Writes: has(saves, flag)})
		case isOption(w):
			r.operands(words[i:i+1], Operand{Writes: strings.HasPrefix(w.text, "-o") || strings.HasPrefix(w.text, "--output")})
		case strings.Trim(w.text, "0123456789") == "" && len(w.text) <= 5: // a port or a count
		case named && program == "ssh":
			r.script(joined(words[i:]))
			return Effects{Network: true}
		case paths.IsFileURI(w.text), strings.IndexAny(w.text, "/.~@") == 0, has("GET POST PUT PATCH DELETE", w.text):
			r.operands(words[i:i+1], Operand{})
		default:
			r.operand(w, Operand{Host: true})
			named, addressed = true, addressed && !w.dynamic
		}
	}
	return Effects{Network: true, Addressed: addressed && named}
}

func (r *reader) git(words []word) Effects {
	options := gitOptions(words)
	configured := false
	for i, w := range words[:options] {
		if w.text == "-C" && i+1 < options {
			r.enter(words[i+1])
		}
		configured = configured || w.text == "-c" || strings.HasPrefix(w.text, "--config-env")
	}
	r.operands(words[:options], Operand{})
	if options == len(words) {
		return Effects{Local: true, ReadsOnly: true}
	}
	verb, rest := words[options].text, words[options+1:]
	effects := Effects{
		Network:     has("push pull fetch clone ls-remote submodule send-email", verb),
		ReadsOnly:   has("status diff log show blame grep ls-files rev-parse describe shortlog check-ignore", verb) && !hasOption(rest, "", "--output"),
		Destructive: has("clean rm", verb) || has("reset push branch checkout", verb) && hasOption(rest, "fD", "--hard", "--force", "--delete"),
	}
	effects.Local = !configured && (effects.ReadsOnly ||
		has("add commit branch checkout switch restore reset stash merge rebase tag rm mv clean init cherry-pick apply", verb))
	if effects.Network {
		rest = slices.DeleteFunc(slices.Clone(rest), func(w word) bool { return strings.Contains(w.text, "@") && r.remoteFile(w, &effects) })
	}
	if at := slices.IndexFunc(rest, func(w word) bool { return has("-m -am --message", w.text) }); at >= 0 && at+1 < len(rest) && has("commit tag stash merge", verb) {
		rest = slices.Delete(slices.Clone(rest), at, at+2)
	}
	r.operands(rest, Operand{Writes: !effects.ReadsOnly && !has("add commit", verb), Folder: has("rm mv", verb)})
	return effects
}

// IsURL reports whether an operand is a URL with a host.
func (o Operand) IsURL() bool {
	scheme := hosts.Scheme(o.Text)
	return scheme != "" && scheme != "file" && strings.HasPrefix(o.Text[len(scheme)+1:], "//")
}
