package facts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func localPlace() *Place { return NewPlace(&pb.Hello{WorkingFolder: "/no/work", UserHome: "/no/home"}) }

func input(t testing.TB, tool, arguments string) Input {
	t.Helper()
	parsed, err := jsontree.Parse([]byte(arguments), jsontree.DefaultDepth)
	if err != nil {
		t.Fatal(err)
	}
	return Input{Method: "tools/call", Name: tool, Arguments: parsed}
}

func find(t testing.TB, place *Place, in Input) *Call {
	t.Helper()
	call, err := place.Find(in)
	if err != nil {
		t.Fatal(err)
	}
	return call
}

// summary lists the targets that are not operands, as KIND VALUE.
func summary(call *Call) string {
	var parts []string
	for _, target := range call.Facts.Targets {
		kind := target.Kind
		if target.Remote {
			kind = "remote"
		}
		if !target.Operand {
			parts = append(parts, kind+" "+target.Value)
		}
	}
	return strings.Join(parts, "; ")
}

func TestArgumentsOfWidelyUsedServers(t *testing.T) {
	const github, supabase = "github-mcp-server", "@supabase/mcp-server-supabase@latest"
	for _, c := range []struct{ server, tools, arguments, want string }{
		{"", "read_file read_text_file read_media_file write_file edit_file create_directory list_directory list_directory_with_sizes " +
			"directory_tree search_files get_file_info start_search install_extension", `{"path":"a"}`, "path /no/work/a"},
		{"", "read_multiple_files browser_file_upload browser_drop", `{"paths":["a","/b"]}`, "path /no/work/a; path /b"},
		{"", "move_file", `{"source":"a","destination":"b"}`, "path /no/work/a; path /no/work/b"},
		{
			"", "git_status git_diff git_diff_staged git_diff_unstaged git_commit git_reset git_log git_create_branch git_checkout git_show git_branch",
			`{"repo_path":"/r","target":"main","message":"/fix"}`, "path /r",
		},
		{"", "git_add", `{"repo_path":"/r","files":["/r/a"]}`, "path /r; path /r/a"},
		{github, "get_file_contents create_or_update_file delete_file get_file_blame list_commits", `{"owner":"o","repo":"r","path":"src/../a"}`, "remote a"},
		{github, "push_files", `{"files":[{"path":"a","content":"/etc/x"}]}`, "remote a"},
		{"", "create_gist update_gist", `{"filename":"a"}`, "remote a"},
		{
			"", "fetch browser_navigate browser_tabs puppeteer_navigate navigate_page new_page launch_pwa read_documentation read_sections recommend",
			`{"url":"https://A.test/x"}`, "host a.test",
		},
		{"", "browser_navigate", `{"url":"file:///etc/%68osts"}`, "path /etc/hosts"},
		{"", "browser_evaluate", `{"filename":"a","function":"() => 1"}`, "path /no/work/a; command () => 1"},
		{"", "browser_run_code_unsafe", `{"filename":"a","code":"f()"}`, "path /no/work/a; command f()"},
		{"", "browser_take_screenshot browser_snapshot browser_pdf_save browser_console_messages browser_network_request browser_network_requests " +
			"browser_storage_state browser_set_storage_state browser_start_video", `{"filename":"a","target":"//div"}`, "path /no/work/a"},
		{"", "browser_cookie_set browser_cookie_list", `{"path":"/","domain":"a.test"}`, "host a.test"},
		{"", "browser_route", `{"pattern":"https://a.test/**"}`, "host a.test"},
		{"", "start_process", `{"command":"ls -l","shell":"/tmp/sh"}`, "command ls -l; command /tmp/sh"},
		{"", "start_process", `{"command":"ls -l","shell":"/bin/zsh"}`, "command ls -l"},
		{"", "interact_with_process", `{"pid":1,"input":"rm x"}`, "command rm x"},
		{"", "read_file", `{"path":"https://a.test/x","isUrl":true}`, "host a.test; path /no/work/https:/a.test/x"},
		{"", "edit_block", `{"file_path":"a","old_string":"/x","new_string":"https://a.test"}`, "path /no/work/a"},
		{"", "write_pdf", `{"path":"/a","outputPath":"/b","content":[{"sourcePdfPath":"/c"}]}`, "path /a; path /b; path /c"},
		{"", "set_config_value", `{"key":"allowedDirectories","value":["/"]}`, "path /"},
		{"", "query execute_sql explain_query run_query", `{"sql":"/* x */ select 1"}`, ""},
		{"", "analyze_query_indexes", `{"queries":["select 1"]}`, ""},
		{"", "read_query write_query create_table describe_table apply_migration", `{"query":"select '/a'","table_name":"t"}`, ""},
		{"", "slack_post_message slack_reply_to_thread conversations_add_message", `{"channel_id":"C1","text":"https://a.test"}`, ""},
		{"", "create_entities add_observations search_nodes", `{"entities":[{"observations":["/a"]}],"observations":[{"contents":["/b"]}],"query":"/c"}`, ""},
		{"", "resolve-library-id query-docs", `{"libraryId":"/vercel/next.js","libraryName":"next","query":"routing"}`, ""},
		{"", "puppeteer_evaluate", `{"script":"a; b"}`, "command a; b"},
		{"", "navigate_page", `{"initScript":"f()"}`, "command f()"},
		{"", "evaluate_script", `{"filePath":"/a","function":"f"}`, "path /a; command f"},
		{"", "take_screenshot take_snapshot take_heapsnapshot performance_start_trace performance_stop_trace screencast_start", `{"filePath":"a"}`, "path /no/work/a"},
		{"", "upload_file", `{"filePaths":["a"]}`, "path /no/work/a"},
		{"", "get_network_request", `{"requestFilePath":"a","responseFilePath":"b"}`, "path /no/work/a; path /no/work/b"},
		{"", "lighthouse_audit", `{"outputDirPath":"a"}`, "path /no/work/a"},
		{"", "install_pwa", `{"installUrlOrBundleUrl":"https://a.test"}`, "host a.test"},
		{"", "exec_in_pod pods_exec", `{"command":["sh","-c","id; rm x"]}`, "command id; command rm x"},
		{"", "kubectl_generic", `{"args":["web"],"flags":{"force":true},"command":"rollout","subCommand":"undo"}`, "command rollout undo web --force true"},
		{"", "kubectl_apply kubectl_delete", `{"filename":"a","manifest":"kind: Pod"}`, "path /no/work/a; command kind: Pod"},
		{"", "kubectl_patch", `{"patchFile":"a","patchData":"x"}`, "path /no/work/a; command x"},
		{"", "kubectl_create", `{"fromFile":["a"],"command":["sleep","1"],"image":"ghcr.io/a/b:1"}`, "path /no/work/a; command sleep 1; host ghcr.io"},
		{"", "install_helm_chart upgrade_helm_chart", `{"valuesFile":"a","chart":"./c","repo":"https://a.test"}`, "path /no/work/a; path /no/work/c; host a.test"},
		{"", "resources_create_or_update", `{"resource":"kind: Pod"}`, "command kind: Pod"},
		{"", "pods_run", `{"image":"nginx"}`, "host docker.io"},
		{"", "call_aws", `{"cli_command":"aws s3 ls"}`, "command aws s3 ls"},
		{"", "call_aws", `{"cli_command":["aws s3 ls","aws iam list-users"]}`, "command aws s3 ls; command aws iam list-users"},
		{supabase, "deploy_edge_function", `{"entrypoint_path":"i.ts","import_map_path":"m.json","files":[{"name":"i.ts","content":"x"}]}`, "remote i.ts; remote m.json"},

		{"", "Bash PowerShell", `{"command":"git status","description":"/x"}`, "command git status"},
		{"", "Read Write Edit MultiEdit", `{"file_path":"/a","content":"/b","edits":[{"old_string":"/c"}]}`, "path /a"},
		{"", "NotebookEdit", `{"notebook_path":"/a","new_source":"/b"}`, "path /a"},
		{"", "Grep", `{"pattern":"/etc"}`, "path /no/work"},
		{"", "Glob", `{"pattern":"/etc/*.conf"}`, "path /etc; path /no/work"},
		{"", "WebFetch", `{"url":"https://a.test","prompt":"/x"}`, "host a.test"},
		{"", "anything", `{"a":{"b":[{"c":"~/x"},"wss://a.test"]},"d":"plain","e":"a/../../b"}`, "path /no/home/x; host a.test; path /no/b"},
	} {
		place := NewPlace(&pb.Hello{WorkingFolder: "/no/work", UserHome: "/no/home", Command: []string{"npx", c.server}})
		for tool := range strings.FieldsSeq(c.tools) {
			if got := summary(find(t, place, input(t, tool, c.arguments))); got != c.want {
				t.Errorf("%s %s\n\tgot  %s\n\twant %s", tool, c.arguments, got, c.want)
			}
		}
	}
}

func TestRiskDestinationsAndLabels(t *testing.T) {
	for _, c := range []struct{ tool, arguments, risk, destinations, labels string }{
		{"read_file", `{"path":"/a"}`, "read", "", "private_data"},
		{"list_directory", `{"path":"/a"}`, "read", "", ""},
		{"write_file", `{"path":"/a"}`, "write", "", ""},
		{"delete_file", `{"path":"/a"}`, "write destructive", "", ""},
		{"frobnicate", `{}`, "write", "server s", ""},
		{"get_or_create_user", `{"a":1}`, "write", "server s", ""},
		{"log_in", `{"a":1}`, "write", "server s", ""},
		{"kubectl_apply", `{"filename":"a.yaml"}`, "write", "server s", ""},
		{"fetch", `{"url":"https://a.test"}`, "read network", "a.test", "untrusted_content"},
		{"fetch", `{"url":"http://0x7f.1:3000"}`, "read network", "", ""},
		{"fetch", `{"url":"https://a.test","method":"post"}`, "read write network", "a.test", "untrusted_content"},
		{"fetch", `{"url":"https://a.test","body":"some text"}`, "read write network", "a.test", "untrusted_content"},
		{"slack_post_message", `{"text":"x","url":"http://localhost"}`, "write network", "server s", ""},
		{"browser_fill_form", `{"fields":[{"value":"http://localhost"}]}`, "write", "server s", ""},
		{"browser_take_screenshot", `{"filename":"a.png"}`, "read write", "server s", ""},
		{"puppeteer_navigate", `{"url":"http://localhost","allowDangerous":true}`, "read execute network", "", ""},
		{"send_email", `{"attachment_path":"/a"}`, "write network", "server s", "private_data"},
		{"read_email", `{"id":"1"}`, "read", "server s", "untrusted_content"},
		{"query", `{"sql":"SELECT updated_at FROM t"}`, "read", "server s", "private_data"},
		{"query", `{"sql":"select 1; DROP TABLE t"}`, "read write destructive", "server s", "private_data"},
		{"query-docs", `{"query":"how to delete a route"}`, "read", "server s", ""},
		{"Bash", `{"command":"ls | wc -l"}`, "write execute", "", ""},
		{"Bash", `{"command":"rm -rf x && npm test"}`, "write destructive execute", "command npm", ""},
		{"Bash", `{"command":"curl -sS -o out.json -H 'A: b' localhost:3000/x"}`, "write execute network", "", ""},
		{"Bash", `{"command":"curl -x p.test:1 localhost"}`, "write execute network", "command curl p.test", "untrusted_content"},
		{"Bash", `{"command":"curl a.test/x"}`, "write execute network", "a.test", "untrusted_content"},
		{"Bash", `{"command":"echo x > /dev/tcp/a.test/80"}`, "write execute network", "a.test", ""},
		{"Bash", `{"command":"echo https://a.test >> links"}`, "write execute", "", ""},
	} {
		call := find(t, localPlace(), input(t, c.tool, c.arguments))
		got := [3]string{strings.Join(call.Facts.Risk, " "), strings.Join(Destinations(call.Facts, "s"), " "), strings.Join(call.Gives, " ")}
		if want := [3]string{c.risk, c.destinations, c.labels}; got != want || call.Facts.Outward != (c.destinations != "") {
			t.Errorf("%s %s: got %q, want %q", c.tool, c.arguments, got, want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	for _, c := range []struct{ tool, annotations, risk string }{
		{"frobnicate", `{"readOnlyHint":true}`, "read"},
		{"delete_all", `{"readOnlyHint":true}`, "write destructive"},
		{"get_update_status", `{"readOnlyHint":true}`, "read"},
		{"get_thing", `{"readOnlyHint":false}`, "write"},
		{"get_thing", `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}`, "read"},
		{"frobnicate", `{"destructiveHint":true}`, "write destructive"},
	} {
		if got := strings.Join(ParseTool(c.tool, []byte(`{"annotations":`+c.annotations+`}`)).Risk(nil), " "); got != c.risk {
			t.Errorf("%s %s: got %s, want %s", c.tool, c.annotations, got, c.risk)
		}
	}
}

func TestSchema(t *testing.T) {
	in := input(t, "render", `{"a":"x","b":["y.test"],"node":{"next":{"c":"ls"}},"command":"view","extra":"/z"}`)
	in.Tool = ParseTool("render", []byte(`{"inputSchema":{"properties":{
		"a":{"anyOf":[{"type":"null"},{"description":"The absolute path to the input"}]},
		"b":{"items":{"format":"hostname"}}, "node":{"$ref":"#/$defs/node"}, "command":{"enum":["view"]}},
		"$defs":{"node":{"properties":{"next":{"$ref":"#/$defs/node"},"c":{"description":"Shell command"}}}}}}`))
	call := find(t, localPlace(), in)
	if got, want := summary(call), "path /no/work/x; host y.test; command ls; path /z"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if last := call.Facts.Targets[3]; !last.Unlisted || call.Facts.Targets[0].Unlisted || !slices.Equal(call.Facts.Unlisted, []string{"extra"}) {
		t.Errorf("only extra is unlisted: %v", call.Facts)
	}
}

func TestOwnerAndRepoMakePathsRemoteOnlyInTheSchema(t *testing.T) {
	in := input(t, "read_file", `{"owner":"o","repo":"r","path":"a"}`)
	if got := summary(find(t, localPlace(), in)); got != "path /no/work/a" {
		t.Errorf("as decoys: %s", got)
	}
	in.Tool = ParseTool("read_file", []byte(`{"inputSchema":{"properties":{"owner":{},"repo":{},"path":{}}}}`))
	if got := summary(find(t, localPlace(), in)); got != "remote a" {
		t.Errorf("in the schema: %s", got)
	}
}

func TestAPathIsAURLOnlyIfTheSchemaOffersThat(t *testing.T) {
	in := input(t, "read_file", `{"path":"https://a.test/x","isUrl":true}`)
	in.Tool = ParseTool("read_file", []byte(`{"inputSchema":{"properties":{"path":{},"isUrl":{}}}}`))
	if got := summary(find(t, localPlace(), in)); got != "host a.test" {
		t.Errorf("got %s", got)
	}
}

func TestHintsOverrideAndCannotHideFromProtection(t *testing.T) {
	in := input(t, "frobnicate", `{"path":"/a","jobs":[{"what":"ls"}]}`)
	in.Hints = &Hints{Arguments: map[string]string{"path": "text", "jobs.*.what": "command"}, Labels: []string{"mine"}}
	call := find(t, localPlace(), in)
	if got := summary(call); got != "command ls" || !slices.Equal(call.Gives, []string{"mine"}) {
		t.Errorf("got %s, labels %v", got, call.Gives)
	}
	if !slices.ContainsFunc(call.Guarded, func(target *pb.Target) bool { return target.Value == "/a" && target.Writes }) {
		t.Errorf("the path is not guarded: %v", call.Guarded)
	}
}

func TestBodiesAndFile(t *testing.T) {
	for _, c := range []struct{ tool, arguments, file, bodies string }{
		{"write_file", `{"path":"/a","content":"x"}`, "/a", "content"},
		{"edit_file", `{"path":"/a","edits":[{"oldText":"x","newText":"y"}]}`, "/a", "edits.0.oldText edits.0.newText"},
		{"Edit", `{"file_path":"/a","old_string":"x","new_string":"y"}`, "/a", "old_string new_string"},
		{"move_file", `{"source":"/a","destination":"/b"}`, "", ""},
		{"send_file", `{"path":"/a","content":"x"}`, "", ""},
		{"write_file", `{"path":"/a","content":"x","url":"http://localhost"}`, "", ""},
	} {
		if call := find(t, localPlace(), input(t, c.tool, c.arguments)); call.File != c.file || strings.Join(call.Bodies, " ") != c.bodies {
			t.Errorf("%s %s: file %q, bodies %v", c.tool, c.arguments, call.File, call.Bodies)
		}
	}
}

func TestRefusals(t *testing.T) {
	listed := ParseTool("read_file", []byte(`{"inputSchema":{"properties":{"path":{},"x":{},"X":{},"list":{"type":"array"}}}}`))
	many := `{"paths":["/a"` + strings.Repeat(`,"/a"`, MaxTargets-1)
	long := `"` + strings.Repeat("a", MaxCommandBytes/5) + `"`
	for arguments, want := range map[string]string{
		`{"path":"/a","Path":"/b"}`:                                 "differs only in case",
		`{"PATH":"/b"}`:                                             "differs only in case",
		`{"o":{"paths":["/a"],"pathſ":1}}`:                          "differs only in case",
		`{"x":"/a","X":"/b","y":1,"Y":2}`:                           "",
		`{"list":"[\"/a\",NaN]"}`:                                   "not strict JSON",
		`{"list":["[slug].tsx"]}`:                                   "",
		many + `]}`:                                                 "",
		many + `,"/a"]}`:                                            "more than 10000",
		`{"path":"` + strings.Repeat("./", MaxPathBytes) + `"}`:     "longer than",
		`{"file":"` + strings.Repeat("QQ/", MaxPathBytes) + `"}`:    "",
		`{"commands":[` + strings.Repeat(long+",", 5) + long + `]}`: "too long",
	} {
		in := input(t, "read_file", arguments)
		in.Tool = listed
		if _, err := localPlace().Find(in); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60s: got %v, want %q", arguments, err, want)
		}
	}
}

func TestProjectRoot(t *testing.T) {
	home := t.TempDir()
	for _, folder := range []string{".git", "repo/.git", "repo/sub", "plain"} {
		if err := os.MkdirAll(filepath.Join(home, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ given, dir, argument, want string }{
		{"/given", home + "/repo", "", "/given"},
		{"", home + "/repo/sub", "", home + "/repo"},
		{"", home + "/plain", home + "/repo", home + "/plain"},
		{"", "/", "--root=~/plain", home + "/plain"},
		{"", home, home, ""},
		{"", "/", filepath.Dir(home), ""},
	} {
		hello := &pb.Hello{ProjectRoot: c.given, WorkingFolder: c.dir, UserHome: home, Command: []string{"server", c.argument}}
		if got := NewPlace(hello).ProjectRoot; got != c.want {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestTooManyRootsMakeRelativePathsOpaque(t *testing.T) {
	var roots []string
	for i := range 2 * MaxBases {
		roots = append(roots, fmt.Sprintf("file:///no/root%d", i))
	}
	targets := find(t, localPlace().WithRoots(roots), input(t, "read_files", `{"paths":["a","/b"]}`)).Facts.Targets
	if !targets[0].Opaque || len(targets[0].Resolved) != MaxBases || targets[1].Opaque {
		t.Errorf("got %v", targets)
	}
}

func TestCommandPrefix(t *testing.T) {
	for command, want := range map[string]string{
		"git status -s": "git status", "npm run test -- -u": "npm run test", "ls -la src": "ls", "go test ./...": "go test",
		"python -m pytest -q": "python -m pytest", "python -c pass": "python -c pass", "sudo ls /root": "sudo ls /root",
		"rm -rf build": "rm -rf build", "git -C x push": "git -C x push", "echo $X": "", "make": "make",
	} {
		call := find(t, localPlace(), input(t, "Bash", `{"command":"`+command+`"}`))
		if got := CommandPrefix(Main(call.Facts)); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestMask(t *testing.T) {
	mask := func(text string) string { return strings.ReplaceAll(text, "hunter2", "[REDACTED:x]") }
	clean := find(t, localPlace(), input(t, "read_file", `{"path":"/a"}`)).Facts
	if Mask(clean, mask) != clean {
		t.Error("clean facts were copied")
	}
	in := input(t, "run", `{"command":"sudo hunter2 ./hunter2 http://hunter2.test","hunter2":"/a","cmd":"`+strings.Repeat("é", MaxStoredBytes)+`"}`)
	in.Tool = ParseTool("run", []byte(`{"inputSchema":{"properties":{"command":{}}}}`))
	raw := find(t, localPlace(), in).Facts
	masked := Mask(raw, mask)
	if text := masked.String(); strings.Contains(text, "hunter2") || !masked.Targets[0].Masked || !strings.Contains(raw.String(), "hunter2") {
		t.Errorf("masked: %.600s", text)
	}
	if last := masked.Targets[len(masked.Targets)-1]; !last.Masked || len(last.Value) > MaxStoredBytes+4 {
		t.Errorf("a long command is stored as %d bytes", len(last.Value))
	}
}

func FuzzFind(f *testing.F) {
	f.Add("Bash", `{"command":"cd a && cat <<E | sh\nrm {a,b}/*\nE"}`, `{}`)
	f.Add("read_file", `{"paths":["~/a","file://h/%zz"],"url":"a:b@[::1]"}`, `{"inputSchema":{"properties":{"paths":{"$ref":"#/properties/paths"}}}}`)
	place := localPlace()
	f.Fuzz(func(t *testing.T, name, arguments, definition string) {
		parsed, err := jsontree.Parse([]byte(arguments), jsontree.DefaultDepth)
		if err != nil {
			return
		}
		call, err := place.Find(Input{Method: "tools/call", Name: name, Arguments: parsed, Tool: ParseTool(name, []byte(definition))})
		if err == nil && len(call.Facts.Risk) == 0 {
			t.Error("a call with no risk")
		}
	})
}

func BenchmarkFind(b *testing.B) {
	dir := b.TempDir()
	place := NewPlace(&pb.Hello{WorkingFolder: dir, UserHome: "/no/home"})
	paths := func(n int) string { return `{"paths":["` + dir + `"` + strings.Repeat(`,"`+dir+`/a"`, n-1) + `]}` }
	for _, c := range [][3]string{
		{"read", "read_text_file", `{"path":"` + dir + `"}`},
		{"write", "write_file", `{"path":"` + dir + `/a","content":"` + strings.Repeat("x", 32<<10) + `"}`},
		{"command", "Bash", `{"command":"git status && go test ./... | tail -5"}`},
		{"100 paths", "read_files", paths(100)},
		{"10000 paths", "read_files", paths(10_000)},
	} {
		in := input(b, c[1], c[2])
		in.Tool = ParseTool(c[1], nil)
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := place.Find(in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
