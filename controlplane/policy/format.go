package policy

import "github.com/agentgate-mcp/agentgate/internal/document"

// These types are the file format. The parser and the JSON Schema both follow from their tags.

type (
	text   = document.Text
	toggle = document.Flag
	count  = document.Count
)

type fileSpec struct {
	document.At
	Version   count          `key:"version" range:"1 1" doc:"The version of the format: 1."`
	Mode      text           `key:"mode" enum:"enforce observe" doc:"With observe, decisions are recorded and not applied. The default is enforce."`
	Defaults  defaultsSpec   `key:"defaults" doc:"What happens to a call that no rule matches."`
	Methods   listSpec       `key:"methods" doc:"JSON-RPC methods to allow or deny, in both directions. Only deny can block the handshake."`
	Tools     listSpec       `key:"tools" doc:"Tools to allow or deny by name, before the rules."`
	Resources resourcesSpec  `key:"resources" doc:"Resources to allow or deny by URI or scheme, before the rules."`
	Prompts   listSpec       `key:"prompts" doc:"Prompts to allow or deny by name, before the rules."`
	Rules     []ruleSpec     `key:"rules" doc:"Tried in order for each path, command and host of a call. The first match decides that target, and the strictest decision stands."`
	Guards    []guardSpec    `key:"guards" doc:"Checks on what the session has seen. They run after the rules and can only tighten."`
	Hints     []hintSpec     `key:"hints" doc:"Corrections to what AgentGate works out about a tool. Every matching entry applies; later ones win."`
	Secrets   secretsSpec    `key:"secrets" doc:"What counts as a secret, and what happens to one in a result."`
	Injection injectionSpec  `key:"injection" doc:"How text from servers is checked for prompt injection."`
	Pins      pinsSpec       `key:"pins" doc:"Whether a change to a tool's definition needs approval."`
	Sandbox   []sandboxSpec  `key:"sandbox" doc:"Kernel limits on servers, added to the command line's. Every matching entry applies, when the server starts."`
	Metadata  *document.Node `key:"metadata" doc:"Notes for people. It has no effect."`
}

type defaultsSpec struct {
	document.At
	Decision text  `key:"decision" enum:"allow deny require_approval allow_with_transform" doc:"The default is allow in a file with only lists, and otherwise deny. allow_with_transform redacts secrets."`
	TTL      count `key:"approval_ttl_seconds" range:"1 86400" doc:"How long an approval that the default asks for stays open."`
}

type listSpec struct {
	document.At
	Allow           []text `key:"allow" doc:"If not empty, anything else is refused. * stops at a slash; ** and a lone * do not."`
	Deny            []text `key:"deny" doc:"Refused, whatever else allows it. * matches anything."`
	Strict          toggle `key:"strict" doc:"Refuse everything while nothing is allowed."`
	CaseInsensitive toggle `key:"case_insensitive" doc:"Ignore case in allow and deny."`
}

type resourcesSpec struct {
	listSpec
	AllowSchemes []text `key:"allow_schemes" doc:"If not empty, any other scheme is refused. A URI with none has the scheme local."`
	DenySchemes  []text `key:"deny_schemes" doc:"Schemes that are refused."`
	Normalize    toggle `key:"normalize" doc:"Let allow match a URI that differs in escapes, default port, dot segments or the case of its host. deny always does."`
}

type conditionsSpec struct {
	Agents          []text           `key:"agents" doc:"Globs on the --agent label. A deny rule also tries the name that the client declares."`
	Servers         []text           `key:"servers" doc:"Globs on the server's name."`
	Methods         []text           `key:"methods" doc:"Globs on tools/call, resources/read, resources/subscribe and prompts/get."`
	Tools           []text           `key:"tools" doc:"Globs on the tool's name. Only tool calls match."`
	Paths           []text           `key:"paths" doc:"Globs on paths. ** crosses folders. They may start with ~, ${HOME} or ${PROJECT_ROOT}."`
	Commands        []text           `key:"commands" doc:"Globs on each simple command. * matches anything."`
	Hosts           []text           `key:"hosts" doc:"Globs on host names, or CIDR ranges."`
	ContainsSecrets toggle           `key:"contains_secrets" doc:"Whether the call carries a detected secret."`
	Outward         toggle           `key:"outward" doc:"Whether the call is anything but a local file operation or a visit to a loopback address."`
	Risk            []text           `key:"risk" enum:"read write destructive execute network secret" doc:"To allow, it must cover all of the call's risk. To deny or ask, one member is enough."`
	Arguments       []document.Entry `key:"arguments" doc:"Globs on the values of arguments, by dotted path. * in a path stands for any one step."`
	Session         []text           `key:"session" doc:"Labels, one of which the session has. With ! before it, a label that it must not have."`
}

type ruleSpec struct {
	document.At
	ID          text `key:"id" required:"yes" doc:"A name of its own, which refusals and the log show."`
	Description text `key:"description" doc:"What the rule is for. The agent sees it in a refusal."`
	conditionsSpec
	Decision        text                 `key:"decision" required:"yes" enum:"allow deny require_approval allow_with_transform" doc:"One of allow, deny, require_approval and allow_with_transform."`
	TTL             count                `key:"approval_ttl_seconds" range:"1 86400" doc:"How long the approval stays open."`
	Transformations []transformationSpec `key:"transformations" doc:"How to rewrite the arguments. With none, allow_with_transform redacts secrets."`
	RateLimit       rateLimitSpec        `key:"rate_limit" doc:"How often calls that match the rule may run."`
}

type transformationSpec struct {
	document.At
	RedactField   text   `key:"redact_field" doc:"The dotted path of an argument to replace. A number is an index, and * stands for any one step."`
	RedactSecrets toggle `key:"redact_secrets" doc:"Replace every detected secret."`
	ReplaceWith   text   `key:"replace_with" doc:"The replacement. The default is [REDACTED]."`
}

type rateLimitSpec struct {
	document.At
	Calls count             `key:"calls" required:"yes" range:"1 1000000" doc:"How many calls."`
	Per   document.Duration `key:"per" required:"yes" doc:"In any period of this length, such as 1m."`
}

type guardSpec struct {
	document.At
	ID          text   `key:"id" required:"yes" doc:"A name of its own, which prompts and the log show."`
	Description text   `key:"description" doc:"What the guard is for. The person who is asked sees it."`
	After       []text `key:"after" required:"yes" doc:"Labels, all of which the session has."`
	conditionsSpec
	Decision           text   `key:"decision" required:"yes" enum:"deny require_approval" doc:"deny or require_approval."`
	OncePerDestination toggle `key:"once_per_destination" doc:"Do not ask again about a host, program or server that was approved in this session."`
	TTL                count  `key:"approval_ttl_seconds" range:"1 86400" doc:"How long the approval stays open."`
}

type hintSpec struct {
	document.At
	Servers   []text           `key:"servers" doc:"Globs on the server's name. The default is all."`
	Tools     []text           `key:"tools" doc:"Globs on the tool's name. The default is all."`
	Arguments []document.Entry `key:"arguments" enum:"path folder remote_path command commands code url sql body text" doc:"What each argument is, by dotted path."`
	Risk      []text           `key:"risk" enum:"read write destructive execute network secret" doc:"The tool's own risk. A call's targets still add to it."`
	Labels    []text           `key:"labels" doc:"The labels that a call gives its session, in place of the built-in ones. [] gives none."`
	Remote    toggle           `key:"remote" doc:"Whether the tool's paths belong to a remote service."`
	Outward   toggle           `key:"outward" doc:"Whether the tool sends its arguments off this machine, apart from the hosts and commands in them."`
}

type secretsSpec struct {
	document.At
	InResults text                  `key:"in_results" enum:"redact block off" doc:"What happens to a secret that a server sends. The default is redact."`
	Overrides []secretOverrideSpec  `key:"overrides" doc:"Another in_results for some servers or tools. The first match wins."`
	Patterns  []secretPatternSpec   `key:"patterns" doc:"Formats to detect besides the built-in ones."`
	Exempt    []secretExemptionSpec `key:"exempt" doc:"Formats and values that do not count as secrets."`
}

type secretOverrideSpec struct {
	document.At
	Servers   []text `key:"servers" doc:"Globs on the server's name. The default is all."`
	Tools     []text `key:"tools" doc:"Globs on the tool's name. The default is all that the server sends."`
	InResults text   `key:"in_results" required:"yes" enum:"redact block off" doc:"redact, block or off."`
}

type secretPatternSpec struct {
	document.At
	ID       text   `key:"id" required:"yes" doc:"The name of the format, which placeholders show."`
	Pattern  text   `key:"pattern" required:"yes" doc:"A regular expression in RE2 syntax."`
	Keywords []text `key:"keywords" doc:"Words, one of which every match contains. They make the search faster."`
}

type secretExemptionSpec struct {
	document.At
	Servers []text `key:"servers" doc:"Globs on the server's name. The default is all."`
	Rules   []text `key:"rules" doc:"The names of formats."`
	Values  []text `key:"values" doc:"Exact values, such as a test key."`
}

type injectionSpec struct {
	document.At
	Action     text                     `key:"action" enum:"flag redact block off" doc:"What happens to text that reaches the threshold. The default is flag."`
	Threshold  count                    `key:"threshold" range:"1 1000" doc:"The score at which text is suspect. The default is 5."`
	Thresholds thresholdsSpec           `key:"thresholds" doc:"Another threshold for each source."`
	Exempt     []injectionExemptionSpec `key:"exempt" doc:"Signals that do not count."`
	Classifier classifierSpec           `key:"classifier" doc:"An HTTP service that gives a second opinion."`
}

type thresholdsSpec struct {
	document.At
	Tools        count `key:"tools" range:"1 1000" doc:"For the results of tools."`
	Resources    count `key:"resources" range:"1 1000" doc:"For the contents of resources."`
	Prompts      count `key:"prompts" range:"1 1000" doc:"For prompts."`
	Descriptions count `key:"descriptions" range:"1 1000" doc:"For the descriptions of tools."`
}

type injectionExemptionSpec struct {
	document.At
	Servers []text `key:"servers" doc:"Globs on the server's name. The default is all."`
	Signals []text `key:"signals" required:"yes" doc:"The names of signals, as findings show them."`
}

type classifierSpec struct {
	document.At
	URL       text              `key:"url" required:"yes" doc:"Where redacted text is posted."`
	Provider  text              `key:"provider" doc:"The name that its flags carry."`
	Headers   []text            `key:"headers" doc:"Headers to send, each as Name: value."`
	Threshold document.Number   `key:"threshold" range:"0 1" doc:"The score at which its opinion counts."`
	Timeout   document.Duration `key:"timeout" doc:"How long to wait for it, such as 2s."`
	OnFailure text              `key:"on_failure" enum:"pass block" doc:"What happens to the text when it does not answer. The default is pass."`
}

type pinsSpec struct {
	document.At
	Enabled toggle `key:"enabled" doc:"The default is true."`
	Except  []text `key:"except" doc:"Globs on the names of servers whose tools are not pinned."`
}

type sandboxSpec struct {
	document.At
	Servers    []text `key:"servers" doc:"Globs on the server's name. The default is all."`
	Contain    toggle `key:"contain" doc:"Apply the defaults of --mode contain."`
	NoNetwork  toggle `key:"no_network" doc:"Cut the server off from the network."`
	BestEffort toggle `key:"best_effort" doc:"Start the server even if a layer cannot be applied."`
	AllowHosts []text `key:"allow_hosts" doc:"The only hosts that it may reach."`
	AllowBins  []text `key:"allow_bins" doc:"The only programs that it may start."`
	AllowRead  []text `key:"allow_read" doc:"Files and folders that it may read. They may start with ~, ${HOME} or ${PROJECT_ROOT}."`
	AllowWrite []text `key:"allow_write" doc:"Files and folders that it may change."`
	KeepEnv    []text `key:"keep_env" doc:"Secret-looking variables that it still receives."`
}
