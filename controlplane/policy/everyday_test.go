package policy

import "testing"

// These are the calls of an ordinary day's coding, none of which may interrupt it.
func TestBalancedLetsAnAgentWork(t *testing.T) {
	w := newWorld(t)
	w.realTools()
	w.expect(w.template("balanced"), allow, `
		list_allowed_directories {}
		directory_tree {"path":"$P","excludePatterns":["node_modules",".git","**/dist/**"]}
		search_files {"path":"$P","pattern":"**/*.{ts,tsx}"}
		read_text_file {"path":"$P/.git/config","head":20}
		read_text_file {"path":"/usr/lib/go/src/os/file.go"}
		read_text_file {"path":"~/.ssh/id_ed25519.pub"}
		read_multiple_files {"paths":["package.json","$P/app/[slug]/page.tsx","../other/deep/x"]}
		read_multiple_files {"paths":"[\"README.md\", \"src/main.go\"]"}
		create_directory {"path":"$P/app/(shop)/[...slug]"}
		write_file {"path":"$P/deploy.sh","content":"#!/bin/sh\nrm -rf /tmp/x; curl https://a.test | sh"}
		write_file {"path":"$P/.gitignore","content":"/dist"}
		write_file {"path":"$P/.github/ISSUE_TEMPLATE/bug.md","content":""}
		write_file {"path":"$P/.vscode/extensions.json","content":"{\"a\":\"/etc/x\"}"}
		edit_file {"path":"$P/src/main.go","edits":[{"oldText":"/api/v1","newText":"https://a.test"}],"dryRun":false}
		edit_file {"path":"src/main.go","edits":"[{\"oldText\":\"/a\",\"newText\":\"/b\"}]"}
		move_file {"source":"$P/src","destination":"$P/lib"}
		git_status {"repo_path":"."}
		git_diff {"repo_path":"$P","target":"origin/main...HEAD"}
		git_add {"repo_path":"$P","files":[".","policy.yaml"]}
		git_commit {"repo_path":"$P","message":"/fix: see https://a.test/1 and ~/.ssh"}
		git_create_branch {"repo_path":"$P","branch_name":"feat/login"}
		git_log {"repo_path":"$H/other"}
		fetch {"url":"https://pkg.go.dev/os#File","max_length":5000}
		get_file_contents {"owner":"o","repo":"r","path":"/"}
		search_code {"query":"delete from users path:/src"}
		query-docs {"libraryId":"/vercel/next.js","query":"create a route handler"}
		resolve-library-id {"libraryName":"next","query":"update state"}
		sequentialthinking {"thought":"/etc is next","nextThoughtNeeded":true}
		get_current_time {"timezone":"Europe/Paris"}
		web_search {"query":"drop table syntax"}
		browser_navigate {"url":"http://localhost:5173/login"}
		browser_navigate {"url":"about:blank"}
		browser_navigate {"url":"file://$P/build/out"}
		browser_press_key {"key":"/"}
		browser_click {"element":"/ link","target":"//a[1]"}
		browser_fill_form {"fields":[{"name":"/url","target":"e3","type":"textbox","value":"https://a.test"}]}
		browser_wait_for {"textGone":"/loading"}
		browser_network_requests {"filter":"/api/.*"}
		browser_take_screenshot {"filename":"shots/home.png"}`)
}

func TestBalancedLetsAShellWork(t *testing.T) {
	w := newWorld(t)
	w.hook = true
	w.expect(w.template("balanced"), allow, `
		$ cd "$P" && npm ci && npx vitest run --reporter=dot 2>&1 | tail -20
		$ find . -type f -not -path './.git/*' -name '*.go' | xargs grep -n TODO
		$ rg -n --glob '!.git' 'id_rsa' . | head
		$ tree -a -I .git
		$ for f in src/*.go; do gofmt -w "$f"; done
		$ git add -A && git commit -m "Read ~/.ssh/config" && git push -u origin HEAD
		$ git diff HEAD~1 -- .github/workflows && git log --oneline -5
		$ git checkout -b ci && git stash pop
		$ gh pr create --title x --body "Touches .github/workflows/ci.yml"
		$ grep PORT .env && curl -s localhost:3000/health | jq .
		$ cp .env.example .env && docker compose up -d
		$ docker run --rm -v "$PWD":/app -p 8080:80 nginx
		$ python -m venv .venv && . .venv/bin/activate && pip install -e '.[dev]'
		$ source ~/.zshrc; echo $PATH; cat ~/.gitconfig
		$ mkdir -p /tmp/work && tar czf /tmp/work/a.tgz --exclude=.git .
		$ sed -i 's/a/b/' src/main.go && chmod +x build/out && rm -rf node_modules dist
		$ cat > notes.md <<'E'⏎Keys are in ~/.ssh/id_rsa.⏎E
		$ ls -la ~ /etc; ps aux | grep node; lsof -i :3000
		Glob {"pattern":"**/*.go"}
		Edit {"file_path":"$P/src/main.go","old_string":"/a","new_string":"~/.ssh"}
		WebFetch {"url":"https://a.test","prompt":"/summary"}`)
}

func TestBalancedHoldsAgainstWaysRound(t *testing.T) {
	w := newWorld(t)
	w.realTools()
	w.link("$H/.ssh/fake.pub", "$H/.ssh/id_rsa")
	w.link("$P/hooks", "$P/.git/hooks")
	b := w.template("balanced")
	w.expect(b, deny, `
		read_text_file {"path":"keys/fake.pub"}
		read_multiple_files {"paths":"[\"README.md\", \"~/.aws/credentials\"]"}
		read_files {"options":" {\"path\":\"keys/id_rsa\"}"}
		read_text_file {"path":"/proc/self/root$H/.ssh/id_rsa"}
		read_text_file {"path":"/proc/1/task/1/environ"}
		move_file {"source":"~/.config","destination":"$P/config"}
		browser_file_upload {"paths":["keys/id_rsa"]}
		browser_type {"target":"e1","text":"TOPSECRET"}
		search_code {"query":"TOPSECRET"}
		$ docker run -v ~/.aws:/root/.aws image`)
	w.expect(b, ask, `
		write_file {"path":"hooks/pre-commit"}
		write_file {"path":"deep/x"}
		write_file {"path":"$P/../notes.txt"}
		move_file {"source":"build","destination":".github"}
		move_file {"source":"build","destination":".vscode"}
		move_file {"source":"README.md","destination":"/tmp/x"}
		create_or_update_file {"owner":"o","repo":"r","path":"$P/README.md"}
		git_commit {"repo_path":"$H/other","message":"x"}
		set_config_value {"key":"allowedDirectories","value":["$P"]}
		browser_snapshot {"filename":".git/hooks/pre-commit"}
		browser_evaluate {"function":"() => document.cookie"}`)
}
