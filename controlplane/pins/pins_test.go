package pins

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *Store {
	t.Helper()
	dir := home.Dir(t.TempDir())
	log, err := audit.Open(dir, audit.Options{})
	check(t, err)
	t.Cleanup(func() { _ = log.Close() })
	return NewStore(dir, log, func() {})
}

func open(t *testing.T, store *Store) *Server {
	t.Helper()
	server, err := NewStore(store.dir, store.log, store.changed).Open("server --flag", "demo")
	check(t, err)
	return server
}

func offer(name, description string, findings ...*pb.Finding) Offer {
	definition := fmt.Sprintf(`{"name":%q,"description":%q}`, name, description)
	return Offer{Name: name, Digest: DigestOf([]byte(definition)), Findings: findings, Masked: func() string { return definition }}
}

func many(count int, description string) (offers []Offer, byName map[string]Offer) {
	byName = map[string]Offer{}
	for i := range count {
		o := offer(fmt.Sprint("tool", i), description)
		offers, byName[o.Name] = append(offers, o), o
	}
	return offers, byName
}

func all(string) bool { return true }

func expectState(t *testing.T, server *Server, o Offer, want string) {
	t.Helper()
	if got := server.Check(o.Name, o.Digest).State; got != want {
		t.Errorf("%s is %s, want %s", o.Masked(), got, want)
	}
}

func TestIdentityLeavesOutVersionsAndSecrets(t *testing.T) {
	detector, err := secrets.New(secretrules.BuiltIn(), nil)
	check(t, err)
	folders := []string{t.TempDir(), t.TempDir()}
	for _, file := range []string{filepath.Join(folders[0], "server.js"), filepath.Join(folders[1], "server.js"), filepath.Join(folders[1], "pkg")} {
		check(t, os.WriteFile(file, nil, 0o600))
	}
	identify := func(text, folder string) string {
		if strings.HasPrefix(text, "https:") {
			return Identify(&pb.Hello{Url: text}, detector)
		}
		return Identify(&pb.Hello{Command: strings.Fields(text), WorkingFolder: folder}, detector)
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"npx -y @scope/pkg@1.2.3", "npx -y @scope/pkg", true},
		{"npx pkg@latest", "npx pkg@^2.0.0-beta.1", true},
		{"npx pkg", "npx pkg", true}, // although one folder has a file of that name
		{"uvx pkg==0.6.2", "uvx pkg>=1", true},
		{"docker run img:v1.2@sha256:0a1b", "docker run img:latest", true},
		{"/n/v22.1.0/bin/node /a/s.js", "/n/v24.0.1/bin/node /a/s.js", true},
		{"db postgres://app:Xv93kLq72mZp@db/app", "db postgres://app:Rt55mWq19aZx@db/app", true},
		{"https://a.example/s/q7Zk2LmX9vB4nR8tY1cW/mcp", "https://a.example/s/Hs5w8NcD3hJf6PsG1aUe/mcp", true},
		{"npx @scope/one", "npx @scope/two", false},
		{"node server.js", "node server.js", false},
		{"db --host 10.0.0.1", "db --host 10.0.0.2", false},
		{"ssh me@10.0.0.1", "ssh me@10.0.0.2", false},
		{"bridge localhost:3000", "bridge localhost:4000", false},
		{"https://a.example/mcp", "https://b.example/mcp", false},
	} {
		if a, b := identify(c.a, folders[0]), identify(c.b, folders[1]); (a == b) != c.same {
			t.Errorf("%s is %s, and %s is %s", c.a, a, c.b, b)
		}
	}
}

func TestDigestIgnoresOnlySpelling(t *testing.T) {
	base := DigestOf([]byte(`{"a":"é","b":[1,9007199254740993]}`))
	if base != DigestOf([]byte(`{ "b": [1, 9007199254740993], "a": "\u00e9" }`)) || base == DigestOf([]byte(`{"a":"é","b":[1,9007199254740992]}`)) {
		t.Error("a digest must follow meaning, to the last digit")
	}
}

func TestFirstSightEndsWithAWholeListing(t *testing.T) {
	store := newStore(t)
	a, b, late := offer("a", "A"), offer("b", "B"), offer("late", "L")
	check(t, open(t, store).See([]Offer{a}, nil))
	server := open(t, store)
	check(t, server.See([]Offer{offer("a", "changed already"), b}, all))
	check(t, server.See([]Offer{late}, nil))
	expectState(t, server, offer("a", "changed already"), Changed)
	expectState(t, server, b, Trusted)
	expectState(t, server, late, New)

	check(t, server.See([]Offer{a}, func(name string) bool { return name == "a" }))
	if awaiting := server.Awaiting(); len(awaiting) > 0 {
		t.Errorf("what is no longer offered still waits: %v", awaiting)
	}
	check(t, server.See([]Offer{offer("b", "back, and different")}, all))
	expectState(t, server, offer("b", "back, and different"), Changed)
}

func TestExemptionPinsOnlyWhatWasThereAtFirstSight(t *testing.T) {
	server, finding := open(t, newStore(t)), &pb.Finding{Kind: pb.FindingInjection}
	check(t, server.See([]Offer{offer("a", "A", finding), offer("b", "B", finding)}, all))
	check(t, server.See([]Offer{offer("a", "A"), offer("b", "reworded")}, all))
	expectState(t, server, offer("a", "A"), Trusted)
	expectState(t, server, offer("b", "reworded"), New)
}

func TestAcceptPinsWhatWasShown(t *testing.T) {
	server := open(t, newStore(t))
	shown, later := offer("a", "second", &pb.Finding{}), offer("a", "third")
	check(t, server.See([]Offer{offer("a", "first"), offer("gone", "G")}, all))
	check(t, server.See([]Offer{shown}, all))
	changes := server.Changes(map[string]Offer{"a": shown})
	if !strings.Contains(changes.Diff, "looks like a prompt injection") || !strings.Contains(changes.Diff, `No longer offered: ["gone"]`) {
		t.Errorf("the diff is %s", changes.Diff)
	}
	check(t, server.See([]Offer{later}, all))
	if err := server.Review(map[string]string{"a": shown.Digest}, true, audit.Actor{}); !errors.Is(err, ErrStale) {
		t.Errorf("a stale review gave %v", err)
	}
	check(t, server.Accept(changes, audit.Actor{}))
	expectState(t, server, shown, Trusted)
	expectState(t, server, later, Changed)
}

func TestTwoThousandToolsChangeAtOnce(t *testing.T) {
	store := newStore(t)
	first, _ := many(2000, "first")
	second, byName := many(2000, "second")
	check(t, open(t, store).See(first, all))
	server := open(t, store)
	check(t, server.See(second, all))
	changes := server.Changes(byName)
	if count := strings.Count(changes.Diff, `+  "description": "second"`); count != 2000 || len(server.Awaiting()[Changed]) != 2000 {
		t.Fatalf("the diff shows %d changes", count)
	}
	check(t, server.Accept(changes, audit.Actor{}))
	if server = open(t, store); len(server.Awaiting()) > 0 {
		t.Error("some tools still wait")
	}
	expectState(t, server, second[1999], Trusted)
}

func TestListingOfManyPagesIsSavedFewTimes(t *testing.T) {
	store := newStore(t)
	server, saves := open(t, store), 0
	offers, _ := many(2000, "Does it.")
	for page := range slices.Chunk(offers, 20) {
		if check(t, server.See(page, nil)); server.unsaved == 0 {
			saves++
		}
	}
	expectState(t, server, offer("tool1999", "Does more."), Changed)
	check(t, server.See(nil, all))
	expectState(t, open(t, store), offer("tool1999", "Does more."), Changed)
	if saves > 25 {
		t.Errorf("100 pages were saved %d times", saves)
	}
}

func TestTooManyToolsPinNothing(t *testing.T) {
	server := open(t, newStore(t))
	offers, _ := many(MaxTools+1, "")
	if err := server.See(offers, all); !errors.Is(err, ErrTooMany) || server.HasPins() {
		t.Errorf("got %v", err)
	}
	check(t, server.See(offers[1:], all))
}

func TestDamagedPinsAreNotTakenForFirstSight(t *testing.T) {
	store := newStore(t)
	server := open(t, store)
	check(t, server.See([]Offer{offer("a", "A")}, all))
	check(t, os.WriteFile(server.path, []byte(`{"version":1,"sta`), 0o600))
	_, openErr := store.Open("server --flag", "demo")
	_, listErr := store.Servers()
	for _, err := range []error{openErr, listErr} {
		if err == nil || !strings.Contains(err.Error(), server.path) {
			t.Errorf("got %v", err)
		}
	}
}
