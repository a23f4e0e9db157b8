package shell

import (
	"slices"
	"strings"
)

// command records one simple command, seen through its wrappers. input is the
// text of its here-documents.
func (r *reader) command(words []word, assignments []string, input string) {
	if r.err != nil || len(words)+len(assignments) == 0 {
		return
	}
	c := Command{
		Text:   strings.Join(append(assignments, quoted(words)...), " "),
		Opaque: len(assignments) > 0 || slices.ContainsFunc(words, func(w word) bool { return w.dynamic }),
	}
	if len(words) == 0 {
		c.Effects = Effects{Local: true, ReadsOnly: true}
		r.Commands = append(r.Commands, c)
		return
	}
	inner, position := r.unwrap(&c, words), len(r.Commands)
	c.Program = ProgramName(inner[0].text)
	c.Opaque = c.Opaque || inner[0].glob
	r.Commands = append(r.Commands, c) // before the commands within it
	if r.runsText(&c, inner, input) {
		c.Incidental = !c.Opaque && len(inner) == len(words) && isSystemProgram(words[0].text) && IsShell(c.Program)
	} else {
		c.Effects = r.arguments(c.Program, inner[1:])
		if !isSystemProgram(inner[0].text) { // ./cat is not cat
			c.Local, c.Addressed, c.ReadsOnly = false, false, false
			r.operand(inner[0], Operand{})
		}
	}
	r.Commands[position] = c
}

// ProgramName gives a command's first word in lower case, without its folder or extension.
func ProgramName(first string) string {
	name := strings.ToLower(first[strings.LastIndexAny(first, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

func isSystemProgram(first string) bool {
	folder := first[:strings.LastIndexAny(first, `/\`)+1]
	return slices.Contains([]string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, folder)
}

// IsPlainShell reports whether text just names one of the system's shells.
func IsPlainShell(text string) bool { return isSystemProgram(text) && IsShell(ProgramName(text)) }

// unwrap notes each form of a command, and returns the words of the innermost.
func (r *reader) unwrap(c *Command, words []word) []word {
	note := func(form string) {
		r.spend(0, len(form))
		if form != c.Text && !slices.Contains(c.Forms, form) {
			c.Forms = append(c.Forms, form)
		}
	}
	for range MaxNesting {
		program := ProgramName(words[0].text)
		note(joined(words))
		note(joined(append([]word{{text: program}}, words[1:]...)))
		if program == "git" {
			note(joined(append([]word{{text: program}}, words[1+gitOptions(words[1:]):]...)))
		}
		wrapper, wraps := wrapperNamed(program)
		if !wraps {
			return words
		}
		inner := r.skipOptions(c, wrapper, words[1:])
		if len(inner) == 0 {
			return words
		}
		c.Opaque = c.Opaque || program == "xargs" || program == "parallel"
		words = inner
	}
	r.err = ErrTooComplex
	return words
}

// skipOptions returns the command that a wrapper runs, if there is one.
func (r *reader) skipOptions(c *Command, w wrapper, words []word) []word {
	positional := w.positional
	for len(words) > 0 {
		text := words[0].text
		switch {
		case has(w.scripts, text), has(w.stops, text):
			return nil
		case w.takesValue(text) && len(words) > 1:
			if has(w.folders, text) {
				r.enter(words[1])
			}
			r.operand(words[1], Operand{Writes: text == "-o"})
			words = words[1:]
		case strings.HasPrefix(text, "-"):
			if flag, value, found := strings.Cut(text, "="); found && has(w.folders, flag) {
				r.enter(word{text: value})
			}
		case strings.Contains(text, "=") && w.assigns:
			c.Opaque = true
			r.operands(words[:1], Operand{})
		case positional > 0:
			r.operand(words[0], Operand{})
			positional--
		default:
			return words
		}
		words = words[1:]
	}
	return nil
}

// runsText reads the script that a command is handed, and reports whether it was.
func (r *reader) runsText(c *Command, words []word, input string) bool {
	arguments := words[1:]
	wrapper, _ := wrapperNamed(c.Program)
	scriptAt := slices.IndexFunc(arguments, func(w word) bool { return has(wrapper.scripts, w.text) })
	switch {
	case scriptAt >= 0:
		r.script(joined(arguments[scriptAt+1:]))
	case has("eval trap watch alias", c.Program):
		c.Opaque = true
		text := joined(slices.DeleteFunc(slices.Clone(arguments), func(w word) bool { return c.Program == "watch" && isWatchOption(w.text) }))
		switch action := positionals(arguments); {
		case c.Program == "alias":
			_, text, _ = strings.Cut(text, "=")
		case c.Program == "trap" && len(action) > 0: // the signals follow it
			text = action[0].text
		}
		r.script(text)
	case IsShell(c.Program):
		return r.shell(c, arguments, input)
	case has("powershell pwsh cmd", c.Program):
		c.Opaque = true
		start := slices.IndexFunc(arguments, func(w word) bool { return has("-c -command /c /k", strings.ToLower(w.text)) })
		r.nest(func() { r.rough(joined(arguments[start+1:]) + "\n" + input) })
	default:
		if IsInterpreter(c.Program) {
			r.mentions(joined(arguments) + " " + input)
			if input != "" {
				c.Opaque, c.Forms = true, append(c.Forms, c.Barest()+" "+input)
			}
		}
		return false
	}
	c.Effects = Effects{Local: true, ReadsOnly: true} // the commands within speak for themselves
	return true
}

func isWatchOption(text string) bool {
	return has("-n -d -t -x --interval", text) || strings.Trim(strings.TrimPrefix(text, "-n"), "0123456789.") == ""
}

func (r *reader) shell(c *Command, arguments []word, input string) bool {
	inline := false
	for len(arguments) > 0 && strings.IndexAny(arguments[0].text, "-+") == 0 {
		option := arguments[0].text
		short := !strings.HasPrefix(option, "--")
		inline = inline || short && strings.Contains(option, "c") || option == "--command"
		if startsFile := has("--rcfile --init-file", option); len(arguments) > 1 && (startsFile || short && strings.ContainsAny(option, "oO")) {
			c.Opaque = c.Opaque || startsFile
			arguments = arguments[1:]
		}
		arguments = arguments[1:]
	}
	switch {
	case inline && len(arguments) > 0:
		first := len(r.Commands)
		r.script(arguments[0].text)
		r.operands(arguments[1:], Operand{Writes: true})
		// These shells give the same text another meaning.
		if arguments[0].dynamic || has("fish csh tcsh", c.Program) {
			r.obscure(first)
		}
		c.Effects = Effects{Local: true, ReadsOnly: true}
		return true
	case input != "":
		r.script(input)
		c.Opaque = true
	case len(arguments) == 0:
		c.Opaque = true // it runs whatever comes in
	}
	return false
}

// mentions notes the paths and URLs that stand in a piece of code.
func (r *reader) mentions(code string) {
	separates := func(c rune) bool { return c <= ' ' || strings.ContainsRune("\"'`(),;<>|=", c) }
	for token := range strings.FieldsFuncSeq(code, separates) {
		switch {
		case strings.Contains(token, "://"):
			r.operand(word{text: token}, Operand{})
		case strings.HasPrefix(token, "~/"), len(token) > 2 && token[0] == '/' && token[1] != '/' && token[1] != '*':
			r.operand(word{text: token}, Operand{Writes: true})
		}
	}
}
