// Package agentgatev1 holds AgentGate's two contracts and the audit record.
//
// Words that people read in policies, logs and JSON output travel as strings,
// not enums, so that every place spells them alike. This file names them.
package agentgatev1

import "time"

// GateRevision is the revision of GateService that this build speaks. It rises
// only when an older relay would misread a newer daemon.
const GateRevision = 1

// RefusalPrefix starts every text that AgentGate sends in place of an answer.
const RefusalPrefix = "[AgentGate] "

// Decisions.
const (
	DecisionAllow     = "allow"
	DecisionTransform = "allow_with_transform"
	DecisionApproval  = "require_approval"
	DecisionDeny      = "deny"
)

// Modes. A connection is in one of the first three; lockdown is the daemon's.
const (
	ModeObserve  = "observe"
	ModeEnforce  = "enforce"
	ModeContain  = "contain"
	ModeLockdown = "lockdown"
)

// Transports.
const (
	TransportStdio = "stdio"
	TransportHTTP  = "http"
	TransportHook  = "hook"
)

// Kinds of record.
const (
	KindCall     = "call"
	KindOutcome  = "outcome"
	KindFinding  = "finding"
	KindRestore  = "restore"
	KindApproval = "approval"
	KindPolicy   = "policy"
	KindMode     = "mode"
	KindTrust    = "trust"
	KindSession  = "session"
	KindSandbox  = "sandbox"
	KindControl  = "control"
	KindLog      = "log"
)

// Ways for a forwarded call to end.
const (
	OutcomeOK            = "ok"
	OutcomeToolError     = "tool_error"
	OutcomeError         = "error"
	OutcomeInputRequired = "input_required"
	OutcomeTask          = "task"
	OutcomeWithheld      = "withheld"
	OutcomeCancelled     = "cancelled"
	OutcomeLost          = "lost"
)

// Kinds of target.
const (
	TargetPath    = "path"
	TargetCommand = "command"
	TargetHost    = "host"
)

// Members of a call's risk.
const (
	RiskRead        = "read"
	RiskWrite       = "write"
	RiskDestructive = "destructive"
	RiskExecute     = "execute"
	RiskNetwork     = "network"
	RiskSecret      = "secret"
)

// Built-in session labels.
const (
	LabelUntrusted = "untrusted_content"
	LabelPrivate   = "private_data"
	LabelInjection = "injection_suspected"
)

// How a tool compares with its pin.
const (
	ToolTrusted  = "trusted"
	ToolChanged  = "changed"
	ToolNew      = "new"
	ToolFlagged  = "flagged"
	ToolRejected = "rejected"
)

// Kinds of finding.
const (
	FindingSecret            = "secret"
	FindingInjection         = "injection"
	FindingClassifierFailure = "classifier_failure"
)

// What to do about a finding.
const (
	HandlingOff    = "off"
	HandlingFlag   = "flag"
	HandlingRedact = "redact"
	HandlingBlock  = "block"
)

// Scopes of an approval.
const (
	ScopeOnce    = "once"
	ScopeSession = "session"
	ScopeAlways  = "always"
)

// FormatTime writes a time as every message carries it. The width is fixed, so
// the text sorts as the times do.
func FormatTime(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

// The states of the Proxy.
const (
	ProxyStarting = "starting"
	ProxyRunning  = "running"
	ProxyFailed   = "failed"
)

// The changes of a PermitRequest.
const (
	ChangeLogin       = "login"
	ChangeLogout      = "logout"
	ChangeAddRoute    = "add-route"
	ChangeRemoveRoute = "remove-route"
	ChangeInstall     = "install"
	ChangeUninstall   = "uninstall"
)
