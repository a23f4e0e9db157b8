//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// makeFiles makes folders (name/), links (name->target) and executable files
// (name=content, or just a name, which is then the content).
func makeFiles(t testing.TB, root string, entries ...string) {
	t.Helper()
	for _, entry := range entries {
		entry = strings.ReplaceAll(entry, "$ROOT", root)
		name, content, hasContent := strings.Cut(entry, "=")
		name, target, isLink := strings.Cut(name, "->")
		if !hasContent {
			content = name
		}
		path := root + "/" + name
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if isLink {
			err = os.Symlink(target, path)
		} else if !strings.HasSuffix(name, "/") {
			err = os.WriteFile(path, []byte(content), 0o755)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

// disk is a scratch machine. Names are relative to the user's home.
type disk struct {
	t    *testing.T
	home string
	env  []string
}

func newDisk(t *testing.T, entries ...string) *disk {
	t.Parallel()
	d := &disk{t: t, home: resolve(t.TempDir())}
	makeFiles(t, d.home, append(entries, "project/", ".ssh/id", ".agentgate/policy.yaml", "diary", "tools/server")...)
	return d
}

func (d *disk) in(name string) string { return filepath.Join(d.home, name) }

func (d *disk) try(settings *pb.Sandbox, command ...string) (*plan, error) {
	return newPlan(Request{
		Path: d.in(command[0]), Args: command, Env: append(d.env, "HOME="+d.home),
		ProjectRoot: d.in("project"), Home: home.Dir(d.in(".agentgate")), Sandbox: settings,
	}, d.in("project"), "temp")
}

func (d *disk) contain(command ...string) *plan {
	d.t.Helper()
	p, err := d.try(&pb.Sandbox{Contain: true}, command...)
	if err != nil {
		d.t.Fatal(err)
	}
	return p
}

// expect checks the access to each name, and that nothing private is open.
func (d *disk) expect(p *plan, writable, readable, closed string) {
	d.t.Helper()
	closed += " .ssh/id .agentgate/policy.yaml"
	for want, names := range map[access]string{accessWrite: writable, accessRead: readable, accessList: closed} {
		for name := range strings.FieldsSeq(names) {
			got := accessList
			for _, g := range p.grants {
				if within(resolve(d.in(name)), g.path) {
					got = max(got, g.access)
				}
			}
			if got != want {
				d.t.Errorf("%s has access %d, want %d", name, got, want)
			}
		}
	}
}

func TestContainGrantsTheProjectAndTheCommandLine(t *testing.T) {
	d := newDisk(t, "a b,c/", "data/", "more/", "config.json")
	p := d.contain("tools/server", "~/data", "--root=../more", d.in("a b,c"), d.in("config.json"), "/", "/dev", "")
	d.expect(p, "project/x data/x more/x", "config.json tools/server", "diary tools/other")
	if !slices.Contains(p.grants, grant{d.in("a b,c"), accessWrite}) || p.links["data"] != d.in("data") {
		t.Errorf("got %v and %v", p.grants, p.links)
	}
	if slices.ContainsFunc(p.grants, func(g grant) bool {
		return g.path == "/" || g.path == "/dev" || g.path == "/etc" && g.access == accessWrite
	}) {
		t.Errorf("too much is granted: %v", p.grants)
	}
}

func TestFileFlagsAloneGrantNeitherProjectNorCommandLine(t *testing.T) {
	d := newDisk(t, "data/", "out/", ".aws/config")
	p, err := d.try(&pb.Sandbox{AllowRead: []string{"~/data", "~/.aws"}, AllowWrite: []string{"../out"}}, "tools/server", d.in("data"))
	if err != nil {
		t.Fatal(err)
	}
	d.expect(p, "out/x", "data/x .aws/config", "project/x")
}

func TestAFolderAroundLinkedCredentialsIsSplit(t *testing.T) {
	d := newDisk(t, "project/dotfiles/aws/key", "project/dotfiles/vimrc", "project/main.go", ".aws->project/dotfiles/aws")
	p := d.contain("tools/server")
	d.expect(p, "project/main.go project/dotfiles/vimrc", "", "project/dotfiles/aws/key project/new")
	if !strings.Contains(strings.Join(p.notes, ""), "name a folder inside it") {
		t.Errorf("notes are %q", p.notes)
	}
}

func TestALinkThatTheServerCouldHavePlantedGrantsNothing(t *testing.T) {
	d := newDisk(t, "project/data->../.ssh", "project/inner->sub", "project/sub/", "elsewhere/", "shortcut->elsewhere", "alias->project/data", "loop->loop")
	d.expect(d.contain("tools/server", "./data", "./inner", "~/shortcut", "~/alias", "~/loop"), "project/sub/x elsewhere/x", "", "")
	if _, err := d.try(&pb.Sandbox{Contain: true, AllowRead: []string{"data"}}, "tools/server"); err == nil {
		t.Error("--allow-read followed the link")
	}
}

func TestALinkPlantedInTheRuntimeGrantsNothing(t *testing.T) {
	d := newDisk(t, "papers/a", "other/package.json", "other/run.js=#!/bin/sh",
		"project/main.js=#!/usr/bin/env -S -u $ROOT/other/run.js sh", "project/plugin.js->../other/run.js", "project/node_modules->../papers",
		"project/venv/bin/python", "project/venv/lib/", "project/venv/share->../../papers")
	for _, command := range []string{"project/main.js", "project/venv/bin/python"} {
		d.expect(d.contain(command, "plugin.js"), "", "", "papers/a other/package.json other/run.js")
	}
}

func TestAWritablePolicyIsWarnedOf(t *testing.T) {
	d := newDisk(t)
	p, err := newPlan(Request{
		Path: d.in("tools/server"), Args: []string{"server"}, Env: []string{"HOME=" + d.home}, ProjectRoot: d.in("project"), Home: home.Dir(d.in(".agentgate")),
		Sandbox: &pb.Sandbox{Contain: true}, ControlFiles: []string{d.in("project/policy.yaml"), d.in(".agentgate/policy.yaml")},
	}, d.home, "temp")
	if err != nil || len(p.notes) != 1 || !strings.Contains(p.notes[0], d.in("project/policy.yaml")) {
		t.Errorf("got %v and %+v", err, p)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	d := newDisk(t, "gate->.agentgate")
	for want, settings := range map[string]*pb.Sandbox{
		"no such file":         {AllowWrite: []string{"missing"}},
		"--allow-write : ":     {AllowWrite: []string{""}},
		"AgentGate's own home": {AllowRead: []string{"~/gate/policy.yaml"}},
		`"gti" is not a progr`: {AllowBins: []string{"gti"}, BestEffort: true},
		`"" is not a program`:  {AllowBins: []string{""}},
		"no scheme or path":    {AllowHosts: []string{"https://example.com/"}},
		"contradict":           {AllowHosts: []string{"example.com"}, NoNetwork: true},
	} {
		if _, err := d.try(settings, "tools/server"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", settings, err, want)
		}
	}
}

func TestAFolderTooLargeToSplitIsRefused(t *testing.T) {
	d := newDisk(t)
	for i := range maxSplitEntries {
		if err := os.Link(d.in("diary"), d.in(strconv.Itoa(i))); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := d.try(&pb.Sandbox{AllowRead: []string{"~"}}, "tools/server"); err == nil || !strings.Contains(err.Error(), "name a folder inside") {
		t.Errorf("got %v", err)
	}
}

func TestRuntimesAreReadable(t *testing.T) {
	const nvm = ".nvm/versions/node/v22"
	for name, c := range map[string]struct {
		files, command         []string
		path, readable, closed string
	}{
		"nvm": {
			[]string{nvm + "/bin/node", nvm + "/lib/node_modules/npm/cli.js=#!/usr/bin/env node\r\n", nvm + "/bin/npx->../lib/node_modules/npm/cli.js"},
			[]string{nvm + "/bin/npx", "-y", "absent"},
			nvm + "/bin", nvm + "/bin/node " + nvm + "/lib/x", ".npm/x .nvm/x",
		},
		"pyenv": {
			[]string{".pyenv/shims/python3=#!/bin/sh", ".pyenv/versions/3/bin/python3", ".tool-versions"},
			[]string{".pyenv/shims/python3"},
			"", ".pyenv/versions/3/bin/python3 .tool-versions", "",
		},
		"volta": {
			[]string{".volta/bin/volta-shim", ".volta/bin/node->volta-shim"},
			[]string{".volta/bin/node"},
			"", ".volta/tools/image/node", "",
		},
		"virtual environment": {
			[]string{"py/bin/python3", "py/lib/", "venv/bin/python", "venv/lib/", "venv/pyvenv.cfg=home = $ROOT/py/bin\r\n"},
			[]string{"venv/bin/python"},
			"", "venv/lib/x venv/pyvenv.cfg py/lib/x", "py/x",
		},
		"uvx": {
			[]string{".local/bin/uvx", ".local/bin/uv", ".local/lib/", ".local/share/uv/python/", ".local/share/mail"},
			[]string{".local/bin/uvx"},
			"", ".local/bin/uv .local/share/uv/python/x", ".local/share/mail .cache/uv",
		},
		"package": {
			[]string{"repo/node_modules/", "repo/.env", "repo/server/package.json", "repo/server/dist/main.js", "package.json"},
			[]string{"tools/server", "~/repo/server/dist/main.js"},
			"", "repo/server/lib.js repo/node_modules/x", "repo/.env",
		},
		"loose script": {
			[]string{"Downloads/main.py", "Downloads/helper.py", "Downloads/kit/__init__.py", "Downloads/tax.pdf", "package.json"},
			[]string{"tools/server", "~/Downloads/main.py"},
			"", "Downloads/helper.py Downloads/kit/x", "Downloads/tax.pdf",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDisk(t, c.files...)
			d.env = []string{"PATH=" + d.in(c.path)}
			d.expect(d.contain(c.command...), "", c.readable, c.closed+" diary")
		})
	}
}

func TestNpxPackageRunsFromTheUsersCache(t *testing.T) {
	// This is the folder that npm 10 makes for the package.
	const modules = ".npm/_npx/a3241bba59c344f5/node_modules"
	const name = "@modelcontextprotocol/server-filesystem"
	d := newDisk(t, "tools/npx", ".npm/_cacache/private",
		modules+"/"+name+"/package.json=\ufeff"+`{"bin":{"files":"index.js"}}`,
		modules+"/"+name+"/index.js=#!/bin/sh", modules+"/.bin/files->../"+name+"/index.js")
	p := d.contain("tools/npx", "-y", name, "--flag")
	if want := []string{d.in(modules + "/.bin/files"), "--flag"}; !slices.Equal(p.args, want) {
		t.Errorf("runs %q, want %q", p.args, want)
	}
	d.expect(p, "", modules+"/zod/index.js", ".npm/_cacache/private")

	p = d.contain("tools/npx", "-y", name+"@1")
	if p.path != d.in("tools/npx") || p.env.get("npm_config_offline") != "true" || !strings.Contains(p.advice, "--allow-host registry.npmjs.org") {
		t.Errorf("a package that is not cached runs %q with %q and the advice %q", p.path, p.env, p.advice)
	}
	makeFiles(t, d.home, "project/node_modules/"+name+"/")
	if p = d.contain("tools/npx", name); p.path != d.in("tools/npx") {
		t.Errorf("the project's own copy lost to %s", p.path)
	}
}

func TestEachCommandLineHasAHomeOfItsOwn(t *testing.T) {
	d := newDisk(t)
	d.env = []string{"NPM_CONFIG_CACHE=/shared", "XDG_CACHE_HOME=/shared", "UV_CACHE_DIR=/shared"}
	a, again, b := d.contain("tools/server", "a"), d.contain("tools/server", "a"), d.contain("tools/server", "b")
	if a.home != again.home || a.home == b.home {
		t.Errorf("homes are %s, %s and %s", a.home, again.home, b.home)
	}
	if want := (environment{"HOME=" + a.home, "TMPDIR=" + a.temp}); !slices.Equal(a.env, want) {
		t.Errorf("environment is %q, want %q", a.env, want)
	}
}

func TestFurnishingFollowsNoLinkOutOfTheServersHome(t *testing.T) {
	d := newDisk(t, "data/inner/", "victim/")
	p := d.contain("tools/server", "~/data/inner")
	p.temp = d.in("temp")
	makeFiles(t, p.home, "data->"+d.in("victim"))
	s := &Server{}
	if err := s.furnish(p); err != nil || exists(d.in("victim/inner")) || len(s.Notes) != 1 {
		t.Errorf("got %v and the notes %q", err, s.Notes)
	}
}

func TestSecretLookingVariablesAreWithheld(t *testing.T) {
	d := newDisk(t)
	withheld := []string{
		"GITHUB_TOKEN=x", "AWS_SECRET_ACCESS_KEY=x", "PGPASSWORD=x", "MYSQL_PWD=x", "openai_api_key=x", "SSH_AUTH_SOCK=/s", "API_KEY2=x",
		"DATABASE_URL=postgres://app:" + "hunter2@db/app", "MODEL=sk-" + strings.Repeat("a", 30),
	}
	passed := []string{
		"PWD=/", "MONKEY=1", "KEYBOARD=us", "GIT_AUTHOR_NAME=a", "TOKENIZERS_PARALLELISM=1", "URL=https://h:8/a@b", "ODD=\xff",
		"SLACK_TOKEN=x", "NOTION_KEY=x", "NAMED_TOKEN=x",
	}
	d.env = slices.Concat(withheld, passed)
	p, err := d.try(&pb.Sandbox{Contain: true, KeepEnv: []string{"SLACK_TOKEN", "NOTION_*"}}, "tools/server", "--header=Bearer ${NAMED_TOKEN}")
	if err != nil {
		t.Fatal(err)
	}
	if got := p.env[:len(p.env)-2]; !slices.Equal(got, passed) {
		t.Errorf("passed %q, want %q", got, passed)
	}
	if note := strings.Join(p.notes, ""); !strings.Contains(note, "GITHUB_TOKEN, AWS") || strings.Contains(note, "hunter2") {
		t.Errorf("the note is %q", note)
	}
}
