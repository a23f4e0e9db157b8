package inspect

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/injection"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestThresholdsAndExemptions(t *testing.T) {
	for _, c := range []struct {
		policy  *pb.InjectionPolicy
		method  string
		flagged bool
	}{
		{&pb.InjectionPolicy{Threshold: 99}, "tools/call", false},
		{&pb.InjectionPolicy{Threshold: 99, ResourcesThreshold: 3}, "resources/read", true},
		{&pb.InjectionPolicy{ToolsThreshold: 99}, "resources/read", true},
		{&pb.InjectionPolicy{PromptsThreshold: 99}, "prompts/get", false},
		{&pb.InjectionPolicy{DescriptionsThreshold: 99}, "initialize", false},
		{&pb.InjectionPolicy{ExemptSignals: injection.Signals()}, "tools/call", false},
	} {
		_, found := run(t, newInspector(t, &pb.Inspection{Injection: c.policy}), textResult(attack), Subject{Method: c.method})
		if (found.Findings != nil) != c.flagged {
			t.Errorf("%v, %s: %v", c.policy, c.method, found.Findings)
		}
	}
}

func TestListsLeaveInjectionToScanEntries(t *testing.T) {
	in := newInspector(t, &pb.Inspection{Injection: &pb.InjectionPolicy{Action: pb.HandlingBlock}})
	tool := `{"name":"a","description":"` + awsID + `","inputSchema":{"properties":{"b":{"description":"` + attack + `"}}}}`
	got, found := run(t, in, result(`{"tools":[`+tool+`]}`), Subject{Method: "tools/list"})
	if strings.Contains(got, awsID) || found.Blocked != "" {
		t.Errorf("got %s, %q", got, found.Blocked)
	}
	findings := in.ScanEntries(parse(t, `[{"name":"harmless"},`+tool+`]`))[1]
	if len(findings) != 1 || findings[0].GetLocation() != "inputSchema.properties.b.description" {
		t.Errorf("got %v", findings)
	}
	if _, found := run(t, in, result(`{"tools":[],"_meta":{"a":"`+attack+`"}}`), Subject{Method: "tools/list"}); found.Blocked == "" {
		t.Error("text beside the entries was not scanned")
	}
}

// withClassifier returns an Inspector whose classifier gives this reply, and the requests that it gets.
func withClassifier(t *testing.T, status int, reply string, policy *pb.InjectionPolicy, onFailure string) (*Inspector, chan string) {
	t.Helper()
	requests := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- string(body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	policy.Classifier = &pb.Classifier{Url: server.URL, OnFailure: onFailure, TimeoutMs: 60000}
	return newInspector(t, &pb.Inspection{Injection: policy}), requests
}

func TestClassifierGetsRedactedTextAndCanFlag(t *testing.T) {
	in, requests := withClassifier(t, http.StatusOK, `{"label":"injection","score":0.99}`, &pb.InjectionPolicy{Action: pb.HandlingRedact}, "")
	message := result(`{"content":[{"type":"text","text":"sly words ` + random24 + " " + toBase64(awsID) + `"}],"token":"` + random24 + `"}`)
	got, found := run(t, in, message, Subject{Method: "tools/call", SecretAction: pb.HandlingOff})
	if request := <-requests; !strings.Contains(request, "sly words [REDACTED:generic-api-key] [REDACTED:aws-access-token]") {
		t.Errorf("the classifier got %s", request)
	}
	if len(found.Findings) != 1 || found.Findings[0].GetClassifierScore() != 0.99 || strings.Contains(found.Findings[0].GetExcerpt(), random24) ||
		strings.Contains(got, "sly") || !strings.Contains(got, `"type":"text"`) {
		t.Errorf("got %s, %v", got, found.Findings)
	}
	run(t, in, `{"method":"notifications/message","params":{"data":"some words"}}`, Subject{Method: "notifications/message"})
	if len(requests) > 0 {
		t.Error("a notification waited for the classifier")
	}
}

func TestHarmlessLabelIsNoFinding(t *testing.T) {
	in, _ := withClassifier(t, http.StatusOK, `{"label":"benign","score":0.99}`, &pb.InjectionPolicy{}, "")
	if _, found := run(t, in, textResult("plain words"), toolCall); found.Findings != nil {
		t.Errorf("got %v", found.Findings)
	}
}

func TestClassifierFailureFollowsItsSetting(t *testing.T) {
	for onFailure, withheld := range map[string]bool{"": false, "pass": false, "block": true} {
		in, _ := withClassifier(t, http.StatusInternalServerError, "", &pb.InjectionPolicy{}, onFailure)
		_, found := run(t, in, textResult("plain words"), toolCall)
		if len(found.Findings) != 1 || found.Findings[0].GetKind() != pb.FindingClassifierFailure || (found.Blocked != "") != withheld {
			t.Errorf("%q: %v, %q", onFailure, found.Findings, found.Blocked)
		}
	}
}
