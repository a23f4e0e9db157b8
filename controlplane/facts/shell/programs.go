package shell

import "strings"

// has reports whether a space-separated list holds a name.
func has(list, name string) bool {
	for entry := range strings.FieldsSeq(list) {
		if entry == name {
			return true
		}
	}
	return false
}

// IsShell reports whether a program takes a script with -c.
func IsShell(program string) bool { return has("sh bash zsh dash ksh ash mksh fish csh tcsh", program) }

// IsInterpreter reports whether a program runs code that it is given as text.
func IsInterpreter(program string) bool {
	return has("python node nodejs deno bun ruby perl php lua osascript awk gawk expect tclsh", strings.TrimRight(program, "0123456789."))
}

// A wrapper is a program that runs the command that follows its options.
type wrapper struct {
	values     string // options that take a value
	folders    string // those of them that change folder
	scripts    string // options that a script follows
	stops      string // options with which nothing is run
	positional int    // words before the command
	assigns    bool   // NAME=value may come before the command
}

// takesValue also knows the last of a cluster, such as -Eu.
func (w wrapper) takesValue(option string) bool {
	if len(option) > 2 && option[0] == '-' && option[1] != '-' && !has(w.values, option[:2]) {
		option = "-" + option[len(option)-1:]
	}
	return has(w.values, option)
}

func wrapperNamed(program string) (wrapper, bool) {
	switch program {
	case "env":
		return wrapper{values: "-u -C -P -a --unset --chdir", folders: "-C --chdir", scripts: "-S --split-string", assigns: true}, true
	case "sudo", "doas", "pkexec", "run0":
		return wrapper{
			values:  "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
			folders: "-D --chdir", assigns: true,
		}, true
	case "su", "runuser", "script", "sg":
		return wrapper{values: "-u -s -g", scripts: "-c --command -qc -lc -qec", positional: 1}, true
	case "command":
		return wrapper{stops: "-v -V"}, true
	case "nohup", "setsid", "builtin", "busybox", "unbuffer", "caffeinate", "noglob", "chronic", "strace", "unshare", "winpty":
		return wrapper{values: "-o -e"}, true
	case "exec":
		return wrapper{values: "-a"}, true
	case "time":
		return wrapper{values: "-f -o --format --output"}, true
	case "nice", "ionice", "stdbuf":
		return wrapper{values: "-n -c -i -o -e --adjustment --class"}, true
	case "timeout", "gtimeout":
		return wrapper{values: "-s -k --signal --kill-after", positional: 1}, true
	case "flock":
		return wrapper{values: "-w -E --timeout", scripts: "-c --command", positional: 1}, true
	case "chroot", "taskset", "chrt":
		return wrapper{positional: 1}, true
	case "xargs", "parallel":
		return wrapper{values: "-a -d -E -I -L -n -P -s -j --max-args --max-procs --delimiter --arg-file"}, true
	}
	return wrapper{}, false
}

// A habit is how a program treats its operands.
type habit int

const (
	unknown   habit = iota // may write any of them, and reach anywhere
	prints                 // they are text
	reads                  // they are files that it reads or lists
	searches               // as reads, after a pattern, and perhaps through folders
	changes                // they are files that it writes
	removes                // they are files and folders that it destroys
	transfers              // the last is where the others go
	packs                  // an archive, and what goes into or out of it
	fetches                // they are addresses, and files to send or save
	loads                  // they are files that it reads and then acts on
)

func habitOf(program string) habit {
	switch program {
	case "echo", "printf", "true", "false", ":", "pwd", "whoami", "id", "date", "uname", "sleep", "which", "type",
		"command", "basename", "dirname", "seq", "tr", "test", "[", "exit", "set", "read", "ps", "wait", "write-output", "write-host":
		return prints
	case "cat", "head", "tail", "less", "more", "bat", "wc", "ls", "tree", "stat", "file", "du", "df", "diff", "cmp", "comm",
		"cut", "nl", "tac", "rev", "od", "hexdump", "strings", "base64", "md5sum", "sha1sum", "sha256sum", "shasum", "jq",
		"realpath", "readlink", "column", "paste", "sort", "sed", "find", "cd", "pushd", "popd", "dir", "get-content", "get-childitem":
		return reads
	case "grep", "egrep", "fgrep", "rg", "ag", "ack", "select-string":
		return searches
	case "touch", "mkdir", "tee", "chmod", "chown", "chgrp", "patch", "uniq", "gzip", "gunzip", "set-content", "add-content", "out-file", "new-item":
		return changes
	case "rm", "rmdir", "unlink", "shred", "truncate", "dd", "trash", "del", "rd", "remove-item":
		return removes
	case "cp", "mv", "ln", "install", "rsync", "scp", "copy-item", "move-item":
		return transfers
	case "tar", "zip", "7z", "unzip":
		return packs
	case "curl", "wget", "http", "https", "nc", "ncat", "netcat", "telnet", "ssh", "sftp", "ftp", "ping", "dig", "nslookup", "host",
		"invoke-webrequest", "invoke-restmethod", "iwr", "irm":
		return fetches
	case "source", ".", "agentctl", "yamllint":
		return loads
	}
	if IsShell(program) {
		return loads
	}
	return unknown
}

// OnlyHandlesText reports whether a program is known never to run its operands.
func OnlyHandlesText(program string) bool {
	h := habitOf(program)
	return program == "git" || program == "gh" || program == "man" || h != unknown && h != fetches && h != loads && program != "sed"
}

// gitOptions counts the words before git's subcommand.
func gitOptions(arguments []word) int {
	n := 0
	for n < len(arguments) && strings.HasPrefix(arguments[n].text, "-") {
		if has("-C -c --git-dir --work-tree --namespace", arguments[n].text) {
			n++
		}
		n++
	}
	return min(n, len(arguments))
}
