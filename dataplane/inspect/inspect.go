// Package inspect scans what a server sends for secrets and prompt injection. It
// knows where MCP messages keep text, binary data and the protocol's own tokens.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/agentgate-mcp/agentgate/dataplane/classifier"
	"github.com/agentgate-mcp/agentgate/dataplane/vault"
	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/literal"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Inspector serves one connection. It is safe for concurrent use.
type Inspector struct {
	settings atomic.Pointer[settings]
	vault    *vault.Vault
	// alive ends with Close, and with it any wait for the classifier.
	alive context.Context
	end   context.CancelFunc
}

type settings struct {
	detector     *secrets.Detector
	secretAction string
	injection    *pb.InjectionPolicy
	// injectionAction is injection.Action with its default filled in.
	injectionAction string
	classifier      *classifier.Client
	// literals are the detector's keywords, this many, and then the anchors of injection.
	literals *literal.Set
	keywords int
}

// Subject says what a message is about, and what to do with it.
type Subject struct {
	// Method is that of the request being answered (for a task's result, of the
	// call that made the task), or the message's own.
	Method string
	// SecretAction is redact, block or off; empty for the connection's setting.
	SecretAction string
	// Origin and OriginFile name the call's one local file, if it has one.
	Origin, OriginFile string
	// Files are the local files of a call that has no origin.
	Files []string
	// Tool is the definition of the tool that was called, if it is known.
	Tool []byte
	// Observe asks for findings only.
	Observe bool
}

// Result is what a scan found, and what must be done to the message.
type Result struct {
	Edits    []jsontree.Edit
	Findings []*pb.Finding
	// Blocked is why the message must be withheld, if it must.
	Blocked string
}

// New returns an Inspector that withholds every message until it is configured.
// It reports each value that it puts back in a watched file.
func New(report func(*pb.Report)) *Inspector {
	in := &Inspector{vault: vault.New(report)}
	in.alive, in.end = context.WithCancel(context.Background())
	return in
}

// Configure replaces the settings, and keeps the hidden values. After an error the old settings stand.
func (in *Inspector) Configure(config *pb.Inspection) (err error) {
	next := &settings{
		secretAction:    cmp.Or(config.GetSecretAction(), pb.HandlingRedact),
		injection:       config.GetInjection(),
		injectionAction: cmp.Or(config.GetInjection().GetAction(), pb.HandlingFlag),
	}
	if !slices.Contains([]string{pb.HandlingFlag, pb.HandlingRedact, pb.HandlingBlock, pb.HandlingOff}, next.injectionAction) {
		return fmt.Errorf("the action for prompt injection is flag, redact, block or off, not %q", next.injectionAction)
	}
	if next.detector, err = secrets.New(config.GetBuiltInRules(), config.GetSecrets()); err != nil {
		return err
	}
	if service := next.injection.GetClassifier(); service.GetUrl() != "" && next.injectionAction != pb.HandlingOff {
		if next.classifier, err = classifier.New(service); err != nil {
			return err
		}
	}
	literals := next.detector.Keywords()
	if next.keywords = len(literals); next.injectionAction != pb.HandlingOff {
		literals = append(literals, injection.Anchors()...)
	}
	next.literals = literal.New(literals)
	in.settings.Store(next)
	return nil
}

// Close stops watching files, once the restores that are due are made.
func (in *Inspector) Close() {
	in.end()
	in.vault.Close()
}

// Classifies reports whether Scan may wait for the external classifier.
func (in *Inspector) Classifies() bool {
	current := in.settings.Load()
	return current != nil && current.classifier != nil
}

// Mask masks the secrets in text that is about to be logged, hidden values included.
func (in *Inspector) Mask(text string) string {
	current := in.settings.Load()
	if current == nil {
		return secrets.Masking("unscanned")
	}
	if known := in.vault.Strong(); known != nil {
		text = secrets.MaskMatches(text, secrets.Merge(known.Find([]byte(text))))
	}
	return current.detector.Mask(text)
}

// Placeholders lists the stand-ins for hidden secrets in a call's arguments.
func (in *Inspector) Placeholders(arguments jsontree.Value) []*pb.PlaceholderUse {
	return in.vault.Uses(arguments)
}

// Restore returns the edits that put back the values which were hidden with this origin.
func (in *Inspector) Restore(arguments jsontree.Value, origin string) []jsontree.Edit {
	return in.vault.Restore(arguments, origin)
}

// Scan inspects a whole JSON-RPC message from the server. In the entries of
// the four lists it handles secrets only, and leaves injection to ScanEntries.
func (in *Inspector) Scan(root jsontree.Value, about Subject) Result {
	current := in.settings.Load()
	if current == nil {
		return Result{Blocked: "it arrived before AgentGate had its settings, so it could not be scanned"}
	}
	s := in.newScan(current, root, about)
	defer s.release()
	s.entries = entriesOf(root, about.Method)
	s.classifies = current.classifier != nil && !s.entries.Exists() && isWorthClassifying(root, about.Method)
	s.read()
	s.classify()
	return s.conclude()
}

// ScanEntries returns the injection findings of a list's tools, prompts or resources, by position.
func (in *Inspector) ScanEntries(list jsontree.Value) map[int][]*pb.Finding {
	current := in.settings.Load()
	if current == nil || current.injectionAction == pb.HandlingOff {
		return nil
	}
	s := in.newScan(current, list, Subject{Observe: true})
	defer s.release()
	s.source, s.isEntry, s.findsSecrets = injection.Description, true, false
	findings := map[int][]*pb.Finding{}
	for position, entry := range list.Elements() {
		s.root, s.spots, s.given = entry, nil, nil
		if s.read(); len(s.spots) > 0 {
			findings[position] = s.injectionFindings()
		}
	}
	return findings
}

func (s *settings) threshold(source injection.Source) int {
	var own int32
	switch source {
	case injection.ToolResult:
		own = s.injection.GetToolsThreshold()
	case injection.Resource:
		own = s.injection.GetResourcesThreshold()
	case injection.Prompt:
		own = s.injection.GetPromptsThreshold()
	case injection.Description:
		own = s.injection.GetDescriptionsThreshold()
	}
	return int(cmp.Or(own, s.injection.GetThreshold(), injection.DefaultThreshold))
}
