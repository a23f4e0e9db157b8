// Package harness drives AgentGate's built programs as a user would, on Linux
// and macOS. Every helper fails the test rather than return an error.
//
//	func TestDeniedCallNeverArrives(t *testing.T) {
//		t.Parallel()
//		w := harness.New(t)        // scratch HOME, AGENTGATE_HOME and project
//		w.Policy(`...`)            // or harness.AllowAll; with none, the default applies
//		server := w.Fixture(harness.Script{})
//		shim := w.Connect(server.Wrapped("--name", "files")...) // started, greeted, tools listed
//
//		reply := shim.Call("write_file", harness.Args{"path": w.InProject("a"), "content": "x"})
//		if !reply.Refused() || len(server.Calls()) != 0 {
//			t.Fatalf("the call got through: %s", reply)
//		}
//		for _, record := range w.CtlJSON("log") {
//			t.Log(record.Get("decision").Str(), record.Get("facts.risk.0").Str())
//		}
//		w.AssertNotStored(secret)
//	}
//
// A shim's parent process is its client, so shims run beneath a stand-in
// [Client], and the test's own agentctl commands need no confirmation.
// [World.Connect] makes a new client for each shim; shims of one [World.Client]
// form a session:
//
//	client := w.Client()
//	web, files := client.Connect(a.Wrapped()...), client.Connect(b.Wrapped()...)
//	id := web.Begin("post", `{"url":"https://example.com"}`) // a string is raw JSON
//	approval := w.AwaitJSON(harness.Any, "approvals", "list").Get("id").Str()
//	client.Ctl("approvals", "approve", approval)             // refused: it has no terminal
//	terminal := client.Terminal("approvals", "approve", approval)
//	terminal.Expect("Type yes")
//	terminal.Type("yes\n")
//	reply := web.Await(id)
//
// For exact bytes, start a shim with no greeting:
//
//	shim := w.Shim(server.Wrapped()...)
//	shim.Send(`{"jsonrpc":"2.0","id":"a","method":"ping"}`)
//	shim.Await(`"a"`)
//	shim.Close()
//	code, stderr := shim.Wait(), shim.Stderr()
//
// For a remote server, [World.Proxy] stands before [Fixture.Remote] or [World.Serve]:
//
//	conn := w.Dial(w.Proxy("--upstream", server.Remote()).URL)
//
// Set World.Era to [Modern] for the protocol with no handshake. A [Conn] runs
// over any [Transport]. [Script] describes the fixture server and its tools.
// E2E_RACE=1 builds the programs with the race detector.
package harness
