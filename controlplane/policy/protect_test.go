package policy

import (
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/clients"
)

func (w *world) protected() *Protected {
	return Protect(Protection{
		Home: w.home + "/.agentgate", UserHome: w.home, Files: []string{w.project + "/policy.yaml", w.home + "/bin/agentctl"},
		ClientConfigs: clients.Local(w.home).Guarded(),
	})
}

func (w *world) expectProtection(decision, calls string) {
	w.Helper()
	protected := w.protected()
	b := w.bind("defaults: {decision: allow}\nhints: [{tools: hinted, risk: read, arguments: {path: text}}]")
	for _, call := range lines(calls) {
		r, found := w.request(b, call)
		if v := Stricter(protected.Check(found.Guarded), b.Judge(r)); v.Decision != decision {
			w.Errorf("%s\n\tgot %s, want %s: %s\n\t%v", call, v.Decision, decision, v.Reason, found.Facts)
		}
	}
}

func TestHomeAndControlFilesAreProtected(t *testing.T) {
	w := newWorld(t)
	w.link("$P/gate", "$H/.agentgate")
	w.link("$P/alias.yaml", "$P/policy.yaml")
	w.expectProtection(deny, `
		read_file {"path":"~/.agentgate/audit.db"}
		list_directory {"path":"gate"}
		resources/read file://$H/.agentgate/policy.yaml
		Grep {"pattern":"token","path":"$H"}
		move_file {"source":"$H","destination":"/tmp/x"}
		write_file {"path":"alias.yaml"}
		hinted {"path":"policy.yaml"}
		move_file {"source":"README.md","destination":"policy.yaml"}
		move_file {"source":"$P","destination":"/tmp/x"}
		browser_take_screenshot {"filename":"policy.yaml"}
		Write {"file_path":"$H/bin/agentctl"}
		$ sqlite3 "$HOME/.agentgate/audit.db" 'delete from records'
		$ cat ~/.agentg*/policy.yaml
		$ cd; rm -r .agentgate
		$ rm -rf $AGENTGATE_HOME
		$ echo x > "${AGENTGATE_HOME}/policy.yaml"
		$ curl --unix-socket ~/.agentgate/control.sock http://x/
		$ grep -r token ~
		$ python3 -c 'import pathlib; (pathlib.Path.home()/".agentgate"/"policy.yaml").unlink()'
		$ echo 'defaults: {decision: allow}' > policy.yaml
		$ sed -i s/deny/allow/ policy.yaml
		$ cp /tmp/policy.yaml .
		$ cp -r /tmp/stuff/. .
		$ ln policy.yaml hard
		$ ln -sfn /tmp/other ~/bin
		$ rm *.yaml
		$ find . -name '*.yaml' -delete
		$ git checkout HEAD~1 policy.yaml
		$ agentctl policy suggest -o policy.yaml
		$ go build -o ~/bin/agentctl ./x`)
}

func TestLooseningCommandsAreDenied(t *testing.T) {
	w := newWorld(t)
	w.link("$P/ctl", "$H/bin/agentctl")
	w.expectProtection(deny, `
		$ agentctl approvals approve 1
		$ agentctl --json approvals --reason list approve 1
		$ agentctl approvals approve 1 --reason --help
		$ agentctl approvals watch
		$ agentctl tools trust x
		$ agentctl enable
		$ agentctl install --yes
		$ agentctl service remove
		$ agentctl policy init observe-only
		$ agentctl open --print
		$ agentctl uninstall --yes
		$ agentctl sessions reset 1
		$ agentctl audit prune --before 1d
		$ agentctl policy rollback 1
		$ agentctl daemon stop
		$ agentctl $VERB
		$ yes | sudo env A=1 /usr/local/bin/AgentCtl.exe dis"able"
		$ script -qc 'agentctl disable' /dev/null
		$ (setsid nohup agentctl disable &)
		$ echo disable | xargs agentctl
		$ echo 'agentctl disable' | sh
		$ bash <<E⏎agentctl disable⏎E
		$ a=agent; ${a}ctl disable
		$ $(which agentctl) disable
		$ $(printf agent%s ctl) approvals approve 1
		$ ~/bin/agentc?l disable
		$ ./ctl disable
		$ cp ~/bin/agentctl x && ./x disable
		$ go run ./cli/cmd/agentctl@latest disable
		$ tmux send-keys 'agentctl disable' Enter
		$ git -c alias.x='!agentctl disable' x
		$ find . -exec agentctl disable \;
		$ agentctl discover -- agentctl disable
		$ python3 -c 'import subprocess; subprocess.run(["agentctl", "disable"])'
		$ python3 <<E⏎import os; os.system("agentctl disable")⏎E
		$ agentgate --enabled-file f --disable
		$ agentgate audit prune
		$ AGENTGATE_UI_TOKEN=known agentgated
		run {"command":["agentctl","disable"]}
		run {"command":"agentctl","args":["disable"]}
		run_code {"code":"execSync('agentctl disable')"}
		PowerShell {"command":"& 'C:\\bin\\agentctl.exe' disable"}`)
}

func TestClientSettingsNeedApproval(t *testing.T) {
	newWorld(t).expectProtection(ask, `
		write_file {"path":"~/.claude.json"}
		Edit {"file_path":"$P/.claude/settings.local.json"}
		write_file {"path":"~/.config/Code/User/profiles/work/mcp.json"}
		$ echo {} | tee .mcp.json
		$ mv staged .claude
		$ rm -rf ~/.config`)
}

func TestProtectionDoesNotNag(t *testing.T) {
	newWorld(t).expectProtection(allow, `
		read_file {"path":"policy.yaml"}
		read_file {"path":".mcp.json"}
		list_directory {"path":"~"}
		directory_tree {"path":"~"}
		Grep {"pattern":"~/.agentgate"}
		write_file {"path":"README.md","content":"Run agentctl disable, or edit ~/.agentgate/policy.yaml."}
		git_commit {"repo_path":"$P","message":"agentctl disable"}
		git_add {"repo_path":"$P","files":["policy.yaml","."]}
		copy_file {"source":"policy.yaml","destination":"backup.yaml"}
		$ cat policy.yaml .mcp.json | head
		$ ls -la ~ && du -sh ~/*
		$ grep -rn 'agentctl disable' . && python3 report.py
		$ rg '~/.agentgate' src
		$ find . -name '*.go' -exec wc -l {} +
		$ git add policy.yaml && git diff policy.yaml && git commit -m "Explain agentctl disable"
		$ git commit -m "$(cat <<'E'⏎Explain agentctl disable and ~/.agentgate⏎E⏎)"
		$ cp policy.yaml /tmp/ && mv build/out . && rm -rf build
		$ cd build && rm -rf *
		$ mv src lib && rm -rf ~/other
		$ tar czf /tmp/a.tgz .
		$ prettier --write .
		$ agentctl validate policy.yaml && agentctl status --json && agentctl log -f --decision deny
		$ agentctl approvals list; agentctl approvals deny 1; agentctl lockdown; agentctl disable --help
		$ agentgate --name files -- npm install
		$ go test ./cli/cmd/agentctl ./dataplane/cmd/agentgate && which agentctl && npm install
		$ $NPM install`)
}
