package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

// sdkTour is what an official client does with a server. Whatever the server asks
// for, the client answers "sampled words", "elicited words" or its one root.
type sdkTour struct {
	Command []string
	// Modern makes the client offer the modern era, and fall back.
	Modern bool
	Root   string
	Steps  []sdkStep

	legacyServer bool
}

// sdkStep calls a tool, gets a prompt or reads a resource.
type sdkStep struct {
	Tool, Prompt, URI string
	Arguments         harness.Args
	// Cancel gives up at the first sign of progress.
	Cancel bool

	want     string
	progress int
}

// sdkSights is what the client saw.
type sdkSights struct {
	Modern bool
	Tools  []harness.JSON
	Steps  []sdkSight
}

type sdkSight struct {
	Result   harness.JSON
	Progress int
}

type (
	sdkClient func(*testing.T, *harness.World, sdkTour) sdkSights
	sdkServer func(*testing.T, *harness.World) sdkTour
)

func TestGoClient(t *testing.T) {
	t.Parallel()
	tourEach(t, goClient, map[string]sdkServer{"conformance": conformanceTour, "cancellation": cancellationTour})
}

// tourEach requires that the client sees the same with AgentGate as without.
func tourEach(t *testing.T, client sdkClient, servers map[string]sdkServer) {
	for name, server := range servers {
		for _, era := range harness.Eras {
			t.Run(name+"/"+string(era), func(t *testing.T) {
				t.Parallel()
				w := harness.New(t)
				w.Era = era
				tour := server(t, w)
				tour.Modern, tour.Root = era == harness.Modern, "file://"+w.Project
				direct := client(t, w, tour)
				tour.check(t, "with no shim", direct)
				tour.Command = append([]string{harness.Bin("agentgate"), "--"}, tour.Command...)
				wrapped := client(t, w, tour)
				tour.check(t, "through the shim", wrapped)
				if !slices.Equal(wrapped.Tools, direct.Tools) {
					t.Errorf("the tools differ:\nwrapped %s\ndirect  %s", wrapped.Tools, direct.Tools)
				}
				if !slices.Equal(wrapped.Steps, direct.Steps) {
					t.Errorf("the results differ:\nwrapped %v\ndirect  %v", wrapped.Steps, direct.Steps)
				}
				tour.checkRecords(t, w)
			})
		}
	}
}

func (tour sdkTour) check(t *testing.T, how string, seen sdkSights) {
	t.Helper()
	if want := tour.Modern && !tour.legacyServer; seen.Modern != want {
		t.Errorf("%s, the modern era was spoken: %t, want %t", how, seen.Modern, want)
	}
	for i, step := range tour.Steps {
		if got := seen.Steps[i]; !strings.Contains(string(got.Result), step.want) || got.Progress != step.progress {
			t.Errorf("%s, step %+v gave %+v", how, step, got)
		}
	}
}

func (tour sdkTour) checkRecords(t *testing.T, w *harness.World) {
	t.Helper()
	for _, step := range tour.Steps {
		if step.Cancel {
			w.AwaitJSON(harness.Where("kind", "outcome", "tool", step.Tool, "status", "cancelled"), "log", "--all")
		}
	}
	records := w.Records()
	for _, step := range tour.Steps {
		if !slices.ContainsFunc(records, harness.Where("kind", "call", "tool", step.Tool+step.Prompt, "uri", step.URI)) {
			t.Errorf("step %+v has no record", step)
		}
	}
	w.MustCtl("audit", "verify")
}

func conformanceTour(_ *testing.T, w *harness.World) sdkTour {
	w.Policy(harness.AllowAll)
	steps := []sdkStep{
		{Tool: "test_simple_text", want: "simple text"},
		{Tool: "test_multiple_content_types", want: "image/png"},
		{Tool: "test_audio_content", want: "audio/wav"},
		{Tool: "test_error_handling", want: `"isError":true`},
		{Tool: "test_tool_with_progress", progress: 3},
		{Prompt: "test_prompt_with_arguments", Arguments: harness.Args{"arg1": "first", "arg2": "second"}, want: "second"},
		{URI: "test://static-text", want: "static text"},
		{URI: "test://static-binary", want: "blob"},
		// In the legacy era the server turns these into requests of its own.
		{Tool: "test_input_required_result_sampling", want: "sampled words"},
		{Tool: "test_input_required_result_elicitation", want: "elicited words"},
		{Tool: "test_input_required_result_list_roots", want: w.Project},
		{Tool: "test_input_required_result_multi_round", want: "elicited words"},
	}
	return sdkTour{Command: []string{harness.Bin("everything-server")}, Steps: steps}
}

// cancellationTour uses the fixture, which can show that it was told.
func cancellationTour(t *testing.T, w *harness.World) sdkTour {
	w.Policy(harness.AllowAll)
	server := w.Fixture(harness.Script{})
	t.Cleanup(func() {
		harness.Eventually(t, "one cancellation sent directly and one through the shim", func() bool {
			told := slices.DeleteFunc(server.Received(), func(m harness.Message) bool { return m.Method != "notifications/cancelled" })
			return len(told) == 2 || t.Failed()
		})
	})
	return sdkTour{Command: server.Command, Steps: []sdkStep{
		{Tool: "progress", Arguments: harness.Args{"steps": 1, "hang": true}, Cancel: true, want: "cancelled"},
		{Tool: "echo", Arguments: harness.Args{"still": "working"}, want: "working"},
	}}
}

// cancelWatcher sees a cancellation leave, which the SDK sends in the background.
type cancelWatcher struct {
	io.WriteCloser
	sent atomic.Bool
}

func (c *cancelWatcher) Write(message []byte) (int, error) {
	n, err := c.WriteCloser.Write(message)
	if harness.ParseMessage(message).Method == "notifications/cancelled" {
		c.sent.Store(true)
	}
	return n, err
}

//nolint:staticcheck // sampling and roots are deprecated, and still in use
func goClient(t *testing.T, w *harness.World, tour sdkTour) (seen sdkSights) {
	ctx, stop := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer stop()
	var onProgress atomic.Pointer[func()]
	client := mcp.NewClient(&mcp.Implementation{Name: "go", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { (*onProgress.Load())() },
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "test", Content: &mcp.TextContent{Text: "sampled words"}}, nil
		},
		ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			content := harness.Args{}
			for _, name := range harness.Encode(request.Params.RequestedSchema).Get("required").Strings() {
				content[name] = "elicited words"
			}
			return &mcp.ElicitResult{Action: "accept", Content: content}, nil
		},
	})
	client.AddRoots(&mcp.Root{URI: tour.Root, Name: "project"})
	process := w.Client().Start(tour.Command...)
	stdin := &cancelWatcher{WriteCloser: process.Stdin}
	session, err := client.Connect(ctx, &mcp.IOTransport{Reader: process.Stdout, Writer: stdin}, &mcp.ClientSessionOptions{ProtocolVersion: string(w.Era)})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	seen.Modern = session.InitializeResult().ProtocolVersion == string(harness.Modern)
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			t.Fatal(err)
		}
		seen.Tools = append(seen.Tools, harness.Encode(tool))
	}
	for _, step := range tour.Steps {
		seen.Steps = append(seen.Steps, step.takeInGo(ctx, t, session, &onProgress))
		harness.Eventually(t, "the cancellation to be sent", func() bool { return !step.Cancel || stdin.sent.Load() })
	}
	return seen
}

func (step sdkStep) takeInGo(ctx context.Context, t *testing.T, session *mcp.ClientSession, onProgress *atomic.Pointer[func()]) sdkSight {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var progress atomic.Int64
	notice := func() { progress.Add(1) }
	if step.Cancel {
		notice = cancel
	}
	onProgress.Store(&notice)

	var result any
	var err error
	switch {
	case step.Prompt != "":
		params := &mcp.GetPromptParams{Name: step.Prompt}
		_ = harness.Encode(step.Arguments).Decode(&params.Arguments)
		result, err = session.GetPrompt(ctx, params)
	case step.URI != "":
		result, err = session.ReadResource(ctx, &mcp.ReadResourceParams{URI: step.URI})
	default:
		result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: step.Tool, Arguments: harness.Encode(step.Arguments), Meta: mcp.Meta{"progressToken": step.Tool}})
	}
	if errors.Is(err, context.Canceled) {
		result = "cancelled"
	} else if err != nil {
		t.Fatalf("step %+v: %v", step, err)
	}
	// The SDK hands over notifications apart from results.
	harness.Eventually(t, fmt.Sprint("the progress of ", step.Tool), func() bool { return int(progress.Load()) >= step.progress })
	return sdkSight{harness.Encode(result), int(progress.Load())}
}
