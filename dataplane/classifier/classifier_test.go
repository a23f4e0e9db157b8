package classifier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/injection"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	key = "key-that-must-stay-private"
	// patient keeps a loaded machine from timing out a test that is about something else.
	patient = 60_000
)

func serve(t *testing.T, timeoutMs uint32, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := New(&pb.Classifier{
		Url: server.URL + "/?key=" + key, Provider: "guard", TimeoutMs: timeoutMs,
		Headers: []string{"X-Key: " + key, "X-Team=a:b"},
	})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func ask(t *testing.T, reply string) (Opinion, error) {
	t.Helper()
	client := serve(t, patient, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) })
	return client.Classify(t.Context(), injection.ToolResult, "text")
}

func wantFailure(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), key) {
		t.Errorf("got error %v, want one that says %q and holds no key", err, cause)
	}
}

func TestRequest(t *testing.T) {
	seen := make(chan string, 1)
	client := serve(t, patient, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprint(r.Method, " ", r.Header["Content-Type"], r.Header["X-Key"], r.Header["X-Team"], " ", string(body))
		_, _ = io.WriteString(w, `{"score":0}`)
	})
	for source, kind := range map[injection.Source]string{
		injection.ToolResult: "tool", injection.Resource: "resource", injection.Prompt: "prompt", injection.Description: "tool",
	} {
		if _, err := client.Classify(t.Context(), source, "a \"b\" \xff"); err != nil {
			t.Fatal(err)
		}
		want := `POST [application/json] [` + key + `] [a:b] {"provider":"guard","kind":"` + kind + `","text":"a \"b\" �"}`
		if got := <-seen; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReplies(t *testing.T) {
	for _, test := range []struct {
		reply  string
		points int
		flags  string
	}{
		{`{"score":0.49}`, 0, ""},
		{`{"score":0.5}`, 5, "guard:flagged"},
		{`{"score":0.7}`, 7, "guard:flagged"},
		{`{"score":0,"confidence":0.81,"probability":0.1}`, 9, "guard:flagged"},
		{`{"score":97}`, 10, "guard:flagged"},
		{`{"score":0.99,"label":"BENIGN"}`, 0, ""},
		{`{"score":0.99,"label":"LABEL_0"}`, 0, ""},
		{`{"label":"No Injection"}`, 0, ""},
		{`{"label":"unsafe"}`, 10, "guard:unsafe"},
		{`{"score":0.02,"label":"injection"}`, 1, "guard:injection"},
		{`{"score":0.1,"label":"safe","action":"Block"}`, 10, "guard:flagged"},
		{`{"action":"allow"}`, 0, ""},
		{`{"score":0.9,"label":"jailbreak","flags":["Jailbreak","a\u001b[0m"],"categories":["S1"],"extra":{}}`, 9, "guard:jailbreak guard:a__0m guard:s1"},
	} {
		got, err := ask(t, test.reply)
		if err != nil || got.Points != test.points || !slices.Equal(got.Flags, strings.Fields(test.flags)) || got.Provider != "guard" {
			t.Errorf("%s: got %+v, %v", test.reply, got, err)
		}
	}
}

func TestFlagsAreBounded(t *testing.T) {
	var flags strings.Builder
	flags.WriteString(`"` + strings.Repeat("x", 2*MaxFlagLength) + `"`)
	for i := range 2 * MaxFlags {
		fmt.Fprintf(&flags, `,"f%d"`, i)
	}
	got, err := ask(t, `{"score":1,"flags":[`+flags.String()+`]}`)
	if err != nil || len(got.Flags) != MaxFlags || len(got.Flags[0]) != len("guard:")+MaxFlagLength {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestUnusableRepliesAreFailures(t *testing.T) {
	const valid = `{"score":0}`
	for reply, cause := range map[string]string{
		"":                        "not a JSON object",
		"<html>" + key:            "not a JSON object",
		`{"score":"` + key + `"}`: "not a JSON object",
		`{"error":"no model"}`:    "no score, label or action",
		"null":                    "no score, label or action",
		valid + strings.Repeat(" ", MaxReplyBytes): "longer than",
	} {
		_, err := ask(t, reply)
		wantFailure(t, err, cause)
	}
	if _, err := ask(t, valid+strings.Repeat(" ", MaxReplyBytes-len(valid))); err != nil {
		t.Errorf("a reply at the limit: %v", err)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	client := serve(t, patient, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	_, err := client.Classify(t.Context(), injection.ToolResult, "text")
	wantFailure(t, err, "status 307")
}

func TestDroppedConnectionNamesNoAddress(t *testing.T) {
	client := serve(t, patient, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	_, err := client.Classify(t.Context(), injection.ToolResult, "text")
	wantFailure(t, err, "classifier: ")
}

func TestStalledReplyEnds(t *testing.T) {
	stall := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = io.WriteString(w, `{"score":`)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}
	_, err := serve(t, 20, stall).Classify(t.Context(), injection.ToolResult, "text")
	wantFailure(t, err, "no answer within 20ms")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := serve(t, patient, stall).Classify(ctx, injection.ToolResult, "text"); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: got %v", err)
	}
}

func TestBadSettings(t *testing.T) {
	const url = "https://classifier.example"
	for config, cause := range map[*pb.Classifier]string{
		nil:                                "URL",
		{Url: "ftp://" + key}:              "URL",
		{Url: "http://a b/" + key}:         "URL",
		{Url: url, Threshold: 5}:           "between 0 and 1",
		{Url: url, Threshold: math.NaN()}:  "between 0 and 1",
		{Url: url, Headers: []string{key}}: "header 1",
		{Url: url, Headers: []string{"A: b", "C: d\r\nE: " + key}}: "header 2",
	} {
		_, err := New(config)
		wantFailure(t, err, cause)
	}
}
