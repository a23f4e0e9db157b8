package shell

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, script string) Script {
	t.Helper()
	parsed, err := Parse(script)
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return parsed
}

func TestCommands(t *testing.T) {
	// A question mark stands before an opaque command.
	for script, want := range map[string]string{
		`a; b && c || d | e &`:          "a, b, c, d, e",
		`(a; { b; }); if c; then d; fi`: "a, b, c, d",
		"a $(b `c`) <(d)":               "?a $(b `c`) <(d), ?b `c`, c, d",
		`"git" 'sta'tus \-s "a b"`:      "git status -s 'a b'",
		`"git status"`:                  "'git status'",
		`git {push,--force}`:            "git push --force",
		`bash -lc 'a; b'`:               "a, b",
		`sudo sh -c a`:                  "sudo sh -c a, a",
		`./sh -c a`:                     "./sh -c a, a",
		`X=1 a`:                         "?X=1 a",
		`env X=1 a`:                     "?env X=1 a",
		`PATH=/tmp; a`:                  "?PATH=/tmp, a",
		`export A=1`:                    "?export A=1",
		`for PATH in /tmp; do a; done`:  "?for PATH in /tmp, a",
		`eval "a; b"`:                   "?eval 'a; b', a, b",
		"sh <<E\na\nE":                  "?sh, a",
		"cat <<E\n$(a)\nE":              "cat, a",
		`find . -exec rm {} \;`:         "find . -exec rm {} ';', ?rm {}",
		`ls | xargs rm`:                 "ls, ?xargs rm",
		`/bin/r? x`:                     "?/bin/r? x",
		"a\r\nb":                        "?a, ?b",
		`a "b; c`:                       `?a "b; c, ?a b, ?c`,
	} {
		var got []string
		for _, c := range parse(t, script).Commands {
			if c.Opaque {
				c.Text = "?" + c.Text
			}
			if !c.Incidental {
				got = append(got, c.Text)
			}
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", script, got, want)
		}
	}
}

func TestWrappersAreSeenThrough(t *testing.T) {
	for _, script := range []string{
		`/bin/rm -rf x`, `\rm -rf x`, `RM.exe -rf x`, `r"m" '-rf' x`, `$'\x72m' -rf x`, `sudo -Eu root -- env -i A=1 nice -n 5 rm -rf x`,
		`timeout -s KILL 5 nohup command rm -rf x`, `time rm -rf x`, `env -S "rm -rf x"`, `su root -c "rm -rf x"`, `c="rm -rf"; $c x`,
		`rm${IFS}-rf${IFS}x`, `{rm,-rf,x}`, `busybox rm -rf x`, `watch -n 1 rm -rf x`, `trap 'rm -rf x' EXIT`, `ssh host rm -rf x`,
		`flock /tmp/l rm -rf x`, `f() { rm -rf x; }`, `bash -o pipefail -c "rm -rf x"`, `sh <<< "rm -rf x"`, `pwsh -Command "rm -rf x"`,
	} {
		if !slices.ContainsFunc(parse(t, script).Commands, func(c Command) bool { return c.Barest() == "rm -rf x" }) {
			t.Errorf("%s: %+v", script, parse(t, script).Commands)
		}
	}
}

func TestOperands(t *testing.T) {
	// After each name: w if it is written, f if all beneath it is reached, r for a redirection, h for a host.
	for script, want := range map[string]string{
		`cat a >b 2>&1 </dev/null`:      "b:wr a:",
		`dd if=a of=b`:                  "if=a:wf a:wf of=b:wf b:wf",
		`cp -r a b`:                     "a:f b:wf",
		`mv a b`:                        "a:wf b:wf",
		`sed -n p a`:                    "p: a:",
		`sed -i s/x/y/ a`:               "s/x/y/:w a:w",
		`grep -rn -A 3 '~/.ssh'`:        ".:f",
		`grep -e x a`:                   "a:",
		`find a -name b`:                "a:",
		`find a -delete`:                "a:wf",
		`tar czf a.tgz b`:               "czf:f a.tgz:wf b:f",
		`curl -F f=@.env -o out h.test`: "f=@.env: .env: out:w h.test:h",
		`scp a u@h.test:b`:              "u@h.test:h a:f",
		`git commit -m "see ~/.ssh" a`:  "a:",
		`d=~/.ssh; cat "$d/id" $HOME`:   "~/.ssh: ~/.ssh/id: ~:",
	} {
		var got []string
		for _, o := range parse(t, script).Operands {
			var text strings.Builder
			text.WriteString(o.Text + ":")
			for i, set := range []bool{o.Writes, o.Folder, o.Redirect, o.Host} {
				if set {
					text.WriteString("wfrh"[i : i+1])
				}
			}
			got = append(got, text.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", script, got, want)
		}
	}
}

func TestCd(t *testing.T) {
	for script, want := range map[string][]string{
		"cd a && cd b && cat x": {"a/b"},
		"cd a; cat x":           {"", "a"},
		"cd a && ls; cat x":     {"a", ""},
		"! cd a && cat x":       {"", "a"},
		"cd && cat x":           {"", "~"},
	} {
		operands := parse(t, script).Operands
		if got := operands[len(operands)-1].Folders; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for name, script := range map[string]string{
		"brackets":  strings.Repeat("$(", 200_000),
		"wrappers":  strings.Repeat("sudo ", MaxNesting) + "a",
		"scripts":   strings.Repeat("eval ", MaxNesting) + "a",
		"words":     strings.Repeat("a ", MaxWords+1),
		"braces":    "echo " + strings.Repeat("{1..9999} ", 10),
		"variables": "a=xxxxxxxx;" + strings.Repeat("a=$a$a;", 40),
	} {
		if _, err := Parse(script); !errors.Is(err, ErrTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Parse(strings.Repeat("a", MaxBytes+1)); err == nil {
		t.Error("a script over the limit was read")
	}
	parse(t, "cat > a <<'E'\n"+strings.Repeat("f({ [x] })\n", MaxBytes/12)+"E")
	parse(t, strings.Repeat("a && ", 5000)+"a")
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"cd a && sudo -u b sh -c 'c {d,e} > $f' | find -exec g {} +", "a=`b \\`c\\``; tar x; git -C; curl -o", "ssh h <<E\n$(a)\nE"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		parsed, err := Parse(script)
		if err == nil && strings.Contains(script, "\x00") && slices.ContainsFunc(parsed.Commands, func(c Command) bool { return !c.Opaque }) {
			t.Errorf("%q is taken at face value", script)
		}
		_, _ = Rough(script)
	})
}
