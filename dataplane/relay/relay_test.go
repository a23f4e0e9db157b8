package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/dataplane/eventlog"
	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient"
	"github.com/agentgate-mcp/agentgate/dataplane/gateclient/gatetest"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// A rig is one exchange, with the test as its client, its server and its daemon.
type rig struct {
	t                  testing.TB
	conn               *Connection
	x                  *Exchange
	daemon             *gatetest.Stream
	ctx                context.Context
	toClient, toServer chan Message
}

const token = "tok_" + "Zq8Lm3Xv9Kd2Rb7Ty5Wn"

func newRig(t *testing.T, settings *pb.Settings) *rig {
	t.Parallel()
	return openRig(t, settings)
}

func openRig(t testing.TB, settings *pb.Settings) *rig {
	dir := home.Dir(t.TempDir())
	fake, daemon := gatetest.Start(t, dir), gateclient.NewDaemon(dir)
	t.Cleanup(daemon.Close)
	log, _ := eventlog.Open(eventlog.Options{}, io.Discard)
	conn := Open(Options{Daemon: daemon, Hello: &pb.Hello{}, Log: log})
	t.Cleanup(conn.Close)
	settings.Inspection = &pb.Inspection{
		SecretAction: pb.HandlingRedact,
		Secrets:      &pb.SecretPolicy{Patterns: []*pb.SecretRule{{Id: "token", Pattern: `tok_\w{20}`, Keywords: []string{"tok_"}}}},
	}
	r := rig{t: t, conn: conn, daemon: fake.Accept(settings)}
	if _, err := conn.Greet(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r.another()
}

// another returns a new exchange on the same connection.
func (r rig) another() *rig {
	r.toClient, r.toServer, r.ctx = make(chan Message, 2*MaxQueued), make(chan Message, 2*MaxQueued), r.t.Context()
	r.x = r.conn.NewExchange(sink(r.toClient))
	r.t.Cleanup(r.x.Close)
	return &r
}

func sink(to chan Message) Sink { return func(m Message) { to <- m } }

func (r *rig) client(format string, args ...any) {
	r.x.FromClient(r.ctx, framing.Frame{Data: fmt.Appendf(nil, format, args...)}, Route{Onward: sink(r.toServer), Back: sink(r.toClient)})
}

func (r *rig) server(format string, args ...any) {
	r.x.FromServer(r.ctx, framing.Frame{Data: fmt.Appendf(nil, format, args...)}, Route{Onward: sink(r.toClient), Back: sink(r.toServer)})
}

// expect awaits the next message, which must hold all of the texts.
func (r *rig) expect(from chan Message, texts ...string) jsontree.Value {
	r.t.Helper()
	got := gatetest.Await(r.t, from).Data
	root, err := jsontree.Parse(got, jsontree.DefaultDepth)
	for _, text := range texts {
		if err != nil || !strings.Contains(string(got), text) {
			r.t.Fatalf("got %s, want %s in it", got, text)
		}
	}
	return root
}

// asked awaits the next message to the daemon that is no outcome or client info.
func (r *rig) asked() *pb.RelayMessage {
	r.t.Helper()
	for {
		if m := r.daemon.Next(); m.GetOutcome() == nil && m.GetClientInfo() == nil {
			return m
		}
	}
}

// call sends a tool call, and returns what the daemon is asked.
func (r *rig) call(id int, moreParams string) *pb.Call {
	r.t.Helper()
	r.client(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"t","arguments":{"a":1}%s}}`, id, moreParams)
	return r.asked().GetCall()
}

func (r *rig) allow(call *pb.Call) {
	r.daemon.Send(&pb.Verdict{Key: call.Key, EventId: 100 + call.Key, Action: pb.Action_ACTION_FORWARD, SecretAction: pb.HandlingRedact})
}

// run gets a tool call as far as the server.
func (r *rig) run(id int, moreParams string) *pb.Call {
	r.t.Helper()
	call := r.call(id, moreParams)
	r.allow(call)
	r.expect(r.toServer, fmt.Sprintf(`"id":%d`, id))
	return call
}

func TestOnlyAHeldCallStepsAside(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	first, held, third := r.call(1, ""), r.call(2, `,"_meta":{"progressToken":"p"}`), r.call(3, "")
	r.client(`{"jsonrpc":"2.0","id":4,"method":"ping"}`)
	r.allow(third)
	r.daemon.Send(&pb.Hold{Key: held.Key, WaitMs: 60_000, Message: "waiting"})
	r.expect(r.toClient, `"progressToken":"p","progress":0,"message":"waiting"`)
	r.allow(first)
	for _, id := range []string{`"id":1`, `"id":3`, `"id":4`} {
		r.expect(r.toServer, id)
	}

	r.allow(held)
	r.expect(r.toServer, `"id":2`)
	r.server(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","progress":0.5,"total":4}}`)
	progress := r.expect(r.toClient)
	for !strings.Contains(string(progress.Raw()), "total") { // a slow machine ticks again
		progress = r.expect(r.toClient)
	}
	if got := string(progress.Get("params", "progress").Raw()); got < "1.5" || !strings.HasSuffix(got, ".5") {
		t.Errorf("the server's progress became %s", progress.Raw())
	}
}

func TestACallCancelledBeforeItsVerdictNeverRuns(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	call := r.call(0, "")
	r.client(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":0}}`)
	if got := r.asked(); got.GetWithdrawal().GetKey() != call.Key {
		t.Errorf("got %v, want a withdrawal", got)
	}
	r.allow(call)
	r.client(`{"jsonrpc":"2.0","id":0,"method":"ping"}`)
	r.expect(r.toServer, "ping")
	r.server(`{"jsonrpc":"2.0","id":0.0,"result":{}}`)
	r.expect(r.toClient, `{"jsonrpc":"2.0","id":0,"result":{}}`)
}

func TestExchangesKeepTheirIDsApart(t *testing.T) {
	a := newRig(t, &pb.Settings{})
	b, c := a.another(), a.another()
	var disconnect, fail context.CancelCauseFunc
	b.ctx, disconnect = context.WithCancelCause(t.Context())
	c.ctx, fail = context.WithCancelCause(t.Context())
	a.run(1, "")
	b.run(1, "")
	c.run(1, "")

	disconnect(nil)
	b.x.Close()
	fail(errors.New("the upstream hung up"))
	c.expect(c.toClient, `"id":1`, "the upstream hung up")
	a.server(`{"jsonrpc":"2.0","id":1,"result":{"for":"a"}}`)
	a.expect(a.toClient, `"for":"a"`)
	if len(b.toClient) > 0 {
		t.Errorf("a cancelled call was answered with %s", (<-b.toClient).Data)
	}
	statuses := map[string]bool{}
	for range 3 {
		statuses[a.daemon.Next().GetOutcome().GetStatus()] = true
	}
	if !statuses[pb.OutcomeOK] || !statuses[pb.OutcomeCancelled] || !statuses[pb.OutcomeLost] {
		t.Errorf("the outcomes were %v", statuses)
	}
}

func TestATransportLearnsOfARewriteAndOfTheEnd(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	settled := make(chan bool, 2)
	r.x.FromClient(r.ctx, framing.Frame{Data: []byte(`{"id":1,"method":"tools/call","params":{"arguments":{"a":1}, "name":"t"},"x":1.0}`)},
		Route{Onward: sink(r.toServer), Back: sink(r.toClient), Settled: func() { settled <- len(r.toClient) == 1 }})
	r.daemon.Send(&pb.Verdict{Key: r.asked().GetCall().Key, Action: pb.Action_ACTION_FORWARD, Arguments: []byte(`{"a":2}`)})
	sent := gatetest.Await(t, r.toServer)
	if !sent.Rewritten || string(sent.Data) != `{"id":1,"method":"tools/call","params":{"arguments":{"a":2}, "name":"t"},"x":1.0}` {
		t.Errorf("sent %s, rewritten %t", sent.Data, sent.Rewritten)
	}
	r.server(`{"id":1,"result":{}}`)
	if answered := gatetest.Await(t, settled); !answered || (<-r.toClient).Rewritten {
		t.Error("settled before the reply, or the reply counts as rewritten")
	}
}

func TestAnUnknownVerdictIsARefusal(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	r.daemon.Send(&pb.Verdict{Key: r.call(1, "").Key, Action: 99})
	r.expect(r.toClient, `"isError":true`, "restart")
	if len(r.toServer) > 0 {
		t.Error("the call was forwarded")
	}
}

func TestFindingsAreCommittedBeforeRelease(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	for id, failure := range []string{"", "the disk is full"} {
		call := r.run(id, "")
		r.server(`{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"key %s"}]}}`, id, token)
		r.server(`{"jsonrpc":"2.0","method":"notifications/message"}`)
		report := r.asked().GetReport()
		if report.GetEventId() != 100+call.Key || len(r.toClient) > 0 {
			t.Fatalf("reported %v, with %d messages released", report, len(r.toClient))
		}
		r.daemon.Send(&pb.Receipt{Key: report.Key, Failure: failure})
		got := string(r.expect(r.toClient, failure).Raw())
		if strings.Contains(got, token) || strings.Contains(got, "did run") != (failure != "") {
			t.Errorf("released %s", got)
		}
		r.expect(r.toClient, "notifications/message")
	}
}

func TestAContinuationCountsOnceAndCannotBeForged(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	const round = `,"requestState":"s","inputResponses":{"q":{"roots":[{"uri":"file:///p"}]}}`
	if r.run(1, round).ContinuesKey != 0 {
		t.Error("a round that nobody asked for continues a call")
	}
	first := r.run(2, "")
	r.server(`{"jsonrpc":"2.0","id":2,"result":{"resultType":"input_required","requestState":"s"}}`)
	r.expect(r.toClient, "input_required")
	r.client(`{"id":3,"method":"tools/call","params":{"name":"t","arguments":{"a":2}%s}}`, round)
	got := []uint64{r.asked().GetCall().ContinuesKey, r.call(4, `,"requestState":"x"`).ContinuesKey, r.call(5, round).ContinuesKey, r.call(6, round).ContinuesKey}
	if fmt.Sprint(got) != fmt.Sprint([]uint64{0, 0, first.Key, 0}) {
		t.Errorf("other arguments, another state, the round and its replay continue %v", got)
	}
}

func TestATaskResultIsScreenedAsItsCall(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	call := r.run(1, "")
	r.server(`{"jsonrpc":"2.0","id":1,"result":{"resultType":"task","taskId":"job"}}`)
	r.server(`{"jsonrpc":"2.0","method":"notifications/tasks","params":{"taskId":"job","result":{"content":[{"type":"text","text":"%s"}]}}}`, token)
	if report := r.asked().GetReport(); report.GetEventId() != 100+call.Key || report.Name != "t" {
		t.Errorf("reported %v", report)
	} else {
		r.daemon.Send(&pb.Receipt{Key: report.Key})
	}
}

func TestPinnedToolsAreListedBeforeACall(t *testing.T) {
	r := newRig(t, &pb.Settings{HasPins: true})
	const call = `{"id":%d,"method":"tools/call","params":{"name":"b","_meta":{"progressToken":1,"` + metaVersion + `":"v"}}}`
	for id := range 2 {
		r.client(call, id)
		list := r.expect(r.toServer, `"tools/list","params":{"_meta":{"`+metaVersion+`":"v"}}`)
		r.server(`{"id":%s,"result":{"tools":[{"name":"a"}],"nextCursor":"2"}}`, list.Get("id").Raw())
		list = r.expect(r.toServer, `"cursor":"2"`)
		r.server(`{"id":%s,"result":{"tools":[{"name":"b"}]}}`, list.Get("id").Raw())
		listing := r.asked().GetListing()
		if len(listing.GetEntries()) != 2 || !listing.FirstPage || !listing.LastPage {
			t.Fatalf("listed %v", listing)
		}
		r.daemon.Send(&pb.Selection{Key: listing.Key})
		r.allow(r.asked().GetCall())
		r.expect(r.toServer, "tools/call")
		r.run(10+id, "") // the listing is current

		r.server(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		r.expect(r.toClient, "list_changed")
	}
	r.client(call, 2)
	r.server(`{"id":%s,"error":{"code":1,"message":"no"}}`, r.expect(r.toServer).Get("id").Raw())
	r.expect(r.toClient, `"id":2`, "would not list them")
}

func TestAnEmptyCursorIsACursorInTheModernEra(t *testing.T) {
	r := newRig(t, &pb.Settings{HasPins: true})
	const (
		modern    = `"_meta":{"` + metaVersion + `":"v"}`
		firstPage = `{"tools":[{"name":"a"}],"nextCursor":""}`
		lastPage  = `{"tools":[{"name":"b"}]}`
	)
	for id, c := range []struct {
		params, page string
		first, last  bool
	}{{"", firstPage, true, true}, {modern, firstPage, true, false}, {modern + `,"cursor":""`, lastPage, false, true}} {
		r.client(`{"id":%d,"method":"tools/list","params":{%s}}`, id, c.params)
		r.expect(r.toServer)
		r.server(`{"id":%d,"result":%s}`, id, c.page)
		listing := r.asked().GetListing()
		r.daemon.Send(&pb.Selection{Key: listing.Key})
		r.expect(r.toClient)
		if listing.FirstPage != c.first || listing.LastPage != c.last {
			t.Errorf("with the params {%s}, listed %v", c.params, listing)
		}
	}
	// The relay's own listing follows the cursor, unless that leads back to the start.
	for tools, secondPage := range map[int]string{2: lastPage, 1: firstPage} {
		r.conn.tools.expire()
		r.client(`{"id":%d,"method":"tools/call","params":{"name":"a",%s}}`, 10+tools, modern)
		r.server(`{"id":%s,"result":%s}`, r.expect(r.toServer, "tools/list").Get("id").Raw(), firstPage)
		r.server(`{"id":%s,"result":%s}`, r.expect(r.toServer, `"cursor":""`).Get("id").Raw(), secondPage)
		listing := r.asked().GetListing()
		r.daemon.Send(&pb.Selection{Key: listing.Key})
		r.allow(r.asked().GetCall())
		r.expect(r.toServer, "tools/call")
		if len(listing.GetEntries()) != tools {
			t.Errorf("listed %v, want %d tools", listing, tools)
		}
	}
}

func TestListsAndEmbeddedResourcesAreFiltered(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	r.client(`{"id":1,"method":"tools/list"}`)
	r.expect(r.toServer)
	r.server(`{"id":1,"result":{"tools":[{"name":"a"},{"name":"b"},{"name":"c"}],"nextCursor":"n","ttlMs":60000,"cacheScope":"public"}}`)
	r.daemon.Send(&pb.Selection{Key: r.asked().GetListing().Key, Dropped: []uint32{0}, Replaced: map[uint32][]byte{2: []byte(`{"name":"old"}`)}})
	r.expect(r.toClient, `{"tools":[{"name":"b"},{"name":"old"}],"nextCursor":"n","ttlMs":5000,"cacheScope":"private"}`)

	r.run(2, "")
	r.server(`{"id":2,"result":{"content":[{"type":"resource_link","uri":"a:1"},{"type":"resource","resource":{"uri":"a:2","text":"x"}}]}}`)
	r.daemon.Send(&pb.Selection{Key: r.asked().GetListing().Key, Dropped: []uint32{1}})
	r.expect(r.toClient, `[{"type":"resource_link","uri":"a:1"},`+textBlock(leftOutText)+`]`)

	r.server(`{"jsonrpc":"2.0","method":"notifications/resources/updated","params":{"uri":"a:2"}}`)
	r.server(`{"jsonrpc":"2.0","method":"notifications/message"}`)
	r.daemon.Send(&pb.Selection{Key: r.asked().GetListing().Key, Dropped: []uint32{0}})
	r.expect(r.toClient, "notifications/message")
}

func TestOnlyClientsThatAskedHearOfChangedLists(t *testing.T) {
	legacy := newRig(t, &pb.Settings{})
	modern, silent := legacy.another(), legacy.another()
	legacy.client(`{"id":1,"method":"initialize"}`)
	legacy.expect(legacy.toServer)
	legacy.server(`{"id":1,"result":{"capabilities":{"tools":{},"prompts":{"listChanged":true}}}}`)
	legacy.expect(legacy.toClient)
	modern.client(`{"id":"s","method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true}}}`)
	modern.allow(modern.asked().GetCall())
	modern.expect(modern.toServer)
	modern.server(`{"jsonrpc":"2.0","method":%q,"params":{"_meta":{%q:"s"}}}`, methodAcknowledged, metaSubscription)
	modern.expect(modern.toClient)
	legacy.x.AwaitQuiet()
	modern.x.AwaitQuiet()

	legacy.daemon.Send(&pb.ListsChanged{Kinds: []pb.ListKind{pb.ListKind_LIST_KIND_TOOLS, pb.ListKind_LIST_KIND_PROMPTS}})
	silent.run(1, "") // by its verdict, all notices are out
	legacy.expect(legacy.toClient, "notifications/prompts/list_changed")
	modern.expect(modern.toClient, "notifications/tools/list_changed", `subscriptionId":"s"`)
	if extra := len(legacy.toClient) + len(modern.toClient) + len(silent.toClient); extra > 0 {
		t.Errorf("%d more notices were sent", extra)
	}
}

func TestAFloodWaitsForRoom(t *testing.T) {
	r := newRig(t, &pb.Settings{})
	first := r.call(0, "")
	for range MaxQueued - 1 {
		r.client(`{"method":"notifications/x"}`)
	}
	taken := make(chan int)
	go func() {
		r.client(`{"method":"notifications/last"}`)
		taken <- len(r.toServer)
	}()
	r.allow(first)
	if sent := gatetest.Await(t, taken); sent == 0 {
		t.Error("a full lane took another message")
	}
}

func TestRecentIsBounded(t *testing.T) {
	var r recent[int, int]
	const n = 5*MaxRemembered + 1
	for i := range n {
		r.put(i, i)
	}
	if _, found := r.get(n - MaxRemembered); !found || len(r.young)+len(r.old) > 2*MaxRemembered {
		t.Errorf("found is %t, among %d", found, len(r.young)+len(r.old))
	}
}
