package policy

import (
	"path"
	"slices"
	"strings"

	"github.com/agentgate-mcp/agentgate/controlplane/facts"
	"github.com/agentgate-mcp/agentgate/controlplane/facts/shell"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	controlProgram = "agentctl"
	shimProgram    = "agentgate"
	daemonProgram  = "agentgated"
)

// harmless reports whether these arguments of agentctl are known to loosen
// nothing. A command that it does not know, or cannot read, counts as loosening.
func harmless(arguments []string) bool {
	words := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return word == "--json" })
	if firstFlag := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); firstFlag >= 0 {
		if flag := words[firstFlag]; firstFlag == len(words)-1 && (flag == "--help" || flag == "-h" || flag == "--version" || flag == "--dry-run" && words[0] == "install") {
			return true
		}
	}
	words = append(words, "", "")
	among := func(word string, choices ...string) bool { return slices.Contains(choices, word) }
	switch words[0] {
	case "", "status", "version", "help", "completion", "log", "doctor", "scan", "validate", "inspect", "lockdown":
		return true
	case "discover":
		return !mentionsLoosening(words)
	case "approvals":
		return among(words[1], "", "list", "show", "deny")
	case "audit":
		return among(words[1], "", "verify", "show", "export", "checkpoint")
	case "policy":
		return among(words[1], "", "templates", "explain", "test", "replay", "suggest", "history", "schema")
	case "tools":
		return among(words[1], "", "list", "diff", "reject")
	case "sessions", "daemon", "routes":
		return among(words[1], "", "list", "start", "status")
	}
	return false
}

// loosens reports whether words that may or may not be agentctl's are one of its loosening commands.
func loosens(words []string) bool {
	words = slices.DeleteFunc(slices.Clone(words[:min(len(words), 8)]), func(word string) bool { return word == "--json" || word == "--" })
	if len(words) == 0 || !slices.Contains([]string{
		"approvals", "disable", "enable", "open", "install", "uninstall", "service", "login", "logout", "routes", "daemon", "audit", "policy", "tools", "sessions",
	}, words[0]) {
		return false
	}
	return !harmless(words)
}

// shimLoosens knows the shim's flags that switch protection, and what it hands over to agentctl.
func shimLoosens(arguments []string) bool {
	for _, word := range arguments[:min(len(arguments), 64)] {
		flag, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if word == "--" {
			break
		}
		if strings.HasPrefix(word, "-") && slices.Contains([]string{"enable", "disable", "host-install", "host-uninstall", "host-restore", "supervised"}, flag) {
			return true
		}
	}
	return loosens(arguments)
}

// mentionsLoosening looks for such a command anywhere among words.
func mentionsLoosening(words []string) bool {
	for i, word := range words {
		program, _, _ := strings.Cut(shell.ProgramName(word), "@")
		if program == controlProgram && loosens(words[i+1:]) || program == shimProgram && shimLoosens(words[i+1:]) {
			return true
		}
	}
	return false
}

// tokens splits a command, or code, at anything that can stand between two words.
func tokens(text string) []string {
	return strings.FieldsFunc(strings.ReplaceAll(text, `\n`, " "), func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`,;|&()[]<>+", r) })
}

// looseningCommand returns the command that runs, or may run, a loosening command of AgentGate's.
func looseningCommand(targets []*pb.Target) *pb.Target {
	var commands []*pb.Target
	if !slices.ContainsFunc(targets, func(t *pb.Target) bool { return t.Kind == pb.TargetCommand || t.Redirect }) {
		return nil
	}
	aliases := map[string]bool{controlProgram: true}
	mentioned, runsInput := false, false
	for _, target := range targets {
		switch target.Kind {
		case pb.TargetCommand:
			commands = append(commands, target)
			mentioned = mentioned || strings.Contains(strings.ToLower(barest(target)), controlProgram)
			runsInput = runsInput || runsItsInput(target)
		case pb.TargetPath:
			if target.Redirect && namesHomeVariable(target.Value) {
				return target
			}
			if shell.ProgramName(facts.Resolved(target)[0]) == controlProgram { // perhaps through a link
				aliases[shell.ProgramName(target.Value)] = true
			}
		}
	}
	for _, command := range commands {
		if !command.Operand && commandLoosens(command, aliases, mentioned, runsInput) {
			return command
		}
	}
	return nil
}

// runsItsInput reports whether a command may run what another one prints.
func runsItsInput(command *pb.Target) bool {
	program, arguments, _ := strings.Cut(barest(command), " ")
	runs := shell.IsShell(program) || shell.IsInterpreter(program) || program == "eval" || program == "source" || program == "."
	return runs && !command.Operand && (command.Opaque || arguments == "" || arguments == "-" || arguments == "/dev/stdin")
}

func barest(command *pb.Target) string {
	return shell.Command{Text: command.Value, Forms: command.Forms}.Barest()
}

// commandLoosens is told whether the call mentions agentctl, and whether it runs text that another command may print.
func commandLoosens(command *pb.Target, aliases map[string]bool, mentioned, runsInput bool) bool {
	words := strings.Fields(barest(command))
	if len(words) == 0 {
		return false
	}
	program := shell.ProgramName(words[0])
	couldBeControl, _ := path.Match(program, controlProgram)
	switch {
	case aliases[program] || couldBeControl && program != "*":
		// Alone but opaque, as after xargs, it gets its arguments from elsewhere.
		return !harmless(words[1:]) || command.Opaque && len(words) < 3 && strings.Contains(command.Value, "xargs") || strings.Contains(command.Value, "AGENTGATE_UI_")
	case program == daemonProgram:
		return len(words) != 2 || !slices.Contains([]string{"--version", "--help"}, words[1])
	case command.Opaque && namesHomeVariable(command.Value) && program != "echo":
		return true
	case program == "git" && strings.Contains(command.Value, "=!"): // an alias that runs a command
		return mentionsLoosening(tokens(strings.ReplaceAll(command.Value, "!", " ")))
	case shell.OnlyHandlesText(program) && !runsInput && !strings.Contains(command.Value, "!"+controlProgram):
		return false
	}
	// Behind a variable, or a copy that the same call made, only the arguments show what it is.
	hidden := strings.ContainsAny(words[0], "$`") || mentioned && strings.Contains(strings.Fields(command.Value + " .")[0], "/")
	distinctive := func(rest []string) bool {
		return loosens(rest) && (mentioned || !slices.Contains([]string{"install", "uninstall", "open", "login", "logout", "routes", "audit", "service", "enable"}, rest[0]))
	}
	if hidden && distinctive(tokens(afterProgram(barest(command)))) {
		return true
	}
	code := command.Opaque || shell.IsInterpreter(program)
	return mentionsLoosening(tokens(strings.ReplaceAll(barest(command), "!", " "))) || code && !shell.OnlyHandlesText(program) && mentionsHomeName(barest(command))
}

func namesHomeVariable(text string) bool {
	return strings.Contains(text, "$"+home.Variable) || strings.Contains(text, "${"+home.Variable)
}

// afterProgram skips a first word that may be a substitution with spaces in it.
func afterProgram(command string) string {
	depth, quoted := 0, false
	for i, c := range command {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '`':
			quoted = !quoted
		case c == ' ' && depth == 0 && !quoted:
			return command[i:]
		}
	}
	return ""
}

// mentionsHomeName catches code that builds the path of the default home from parts.
func mentionsHomeName(code string) bool {
	return slices.ContainsFunc(tokens(code), func(token string) bool {
		return strings.Contains("/"+token+"/", "/.agentgate/") || token == home.Variable
	})
}
