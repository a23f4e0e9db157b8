// Package settings reads the daemon's config.yaml and its AGENTGATE_ variables.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/viper"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/internal/document"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

// Settings are read once, when the daemon starts.
type Settings struct {
	UIListen, UIToken string
	ReadOnlyPolicy    bool
	// PolicyHistory is how many versions of each policy are kept; zero is all.
	PolicyHistory int

	Hold, TTL time.Duration
	// HoldByAgent has its labels in lower case.
	HoldByAgent map[string]time.Duration
	Notify      bool
	// Notifier is a program to run, with a title and a text, in place of the desktop's.
	Notifier string

	Retention    time.Duration
	MaxArguments int

	MessageBytes, Depth int

	ProxyListen, ProxyPath string
	// ProxyEnvironment tells the proxy of the saved routes how to reach the network.
	ProxyEnvironment []string
}

const holdByAgent = "approvals.hold_by_agent"

// patientAgents wait for a tool call longer than the usual 60 s.
var patientAgents = map[string]time.Duration{
	"claude-code": 10 * time.Minute,
	"gemini-cli":  9 * time.Minute,
	"codex":       4 * time.Minute,
}

// Load reads the settings of a home. An unknown key or a bad value is an error.
func Load(dir home.Dir) (*Settings, error) {
	r := reader{source: viper.New()}
	r.source.SetConfigFile(dir.Config())
	r.source.SetEnvPrefix("AGENTGATE")
	r.source.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	r.source.AutomaticEnv()
	if err := r.source.ReadInConfig(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", dir.Config(), err)
	}
	s := &Settings{
		UIListen:       read(&r, "ui.listen", "127.0.0.1:17881", text),
		UIToken:        read(&r, "ui.token", "", text),
		ReadOnlyPolicy: read(&r, "ui.read_only_policy", false, flag),
		PolicyHistory:  read(&r, "policy.history", 0, between(0, 1<<20)),
		Hold:           read(&r, "approvals.hold", 50*time.Second, duration),
		TTL:            read(&r, "approvals.ttl", 10*time.Minute, positiveDuration),
		HoldByAgent:    map[string]time.Duration{},
		Notify:         read(&r, "approvals.notify", true, flag),
		Notifier:       read(&r, "approvals.notifier", "", text),
		Retention:      read(&r, "audit.retention", 0, duration),
		MaxArguments:   read(&r, "audit.max_arguments", audit.DefaultMaxArguments, between(256, 4<<20)),
		MessageBytes:   read(&r, "limits.message_bytes", 64<<20, between(1024, 1<<30)),
		Depth:          read(&r, "limits.depth", jsontree.DefaultDepth, between(8, 10_000)),
		ProxyListen:    read(&r, "proxy.listen", "127.0.0.1:17880", text),
		ProxyPath:      read(&r, "proxy.path", "/mcp", text),
	}
	webProxy := read(&r, "proxy.web_proxy", "", text)
	s.ProxyEnvironment = []string{
		"HTTP_PROXY=" + webProxy, "HTTPS_PROXY=" + webProxy, "NO_PROXY=" + read(&r, "proxy.no_proxy", "", text),
		"SSL_CERT_FILE=" + document.PathBeside(dir.Config(), read(&r, "proxy.ca_file", "", text)),
	}
	// Whoever sets the hold means it for every agent that they do not name.
	if !r.source.IsSet("approvals.hold") {
		maps.Copy(s.HoldByAgent, patientAgents)
	}
	for agent := range r.source.GetStringMap(holdByAgent) {
		s.HoldByAgent[agent] = read(&r, holdByAgent+"."+agent, s.Hold, duration)
	}
	for _, key := range r.source.AllKeys() {
		if !slices.Contains(r.known, key) && r.source.Get(key) != nil {
			r.fail(fmt.Errorf("unknown setting %q; the settings are %s", key, strings.Join(r.known, ", ")))
		}
	}
	if r.err != nil {
		return nil, fmt.Errorf("%s or an AGENTGATE_ variable: %w", dir.Config(), r.err)
	}
	return s, nil
}

// reader remembers the keys that were asked for, and the first error.
type reader struct {
	source *viper.Viper
	known  []string
	err    error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// read parses the value itself because viper's getters turn a bad one into zero.
func read[T any](r *reader, key string, fallback T, parse func(string) (T, error)) T {
	r.known = append(r.known, key)
	if !r.source.IsSet(key) {
		return fallback
	}
	written := r.source.GetString(key)
	value, err := parse(written)
	if err != nil {
		r.fail(fmt.Errorf("%s is %q, but %w", key, written, err))
	}
	return value
}

func text(written string) (string, error) { return written, nil }

func flag(written string) (bool, error) {
	value, err := strconv.ParseBool(written)
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return value, nil
}

func between(least, most int) func(string) (int, error) {
	return func(written string) (int, error) {
		value, err := strconv.Atoi(written)
		if err != nil || value < least || value > most {
			return 0, fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return value, nil
	}
}

func duration(written string) (time.Duration, error) {
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(written, "d"); ok {
		written, unit = days+"h", 24
	}
	value, err := time.ParseDuration(written)
	if err != nil || value < 0 {
		return 0, errors.New("must be a duration such as 50s, 10m or 90d")
	}
	return value * unit, nil
}

func positiveDuration(written string) (time.Duration, error) {
	value, err := duration(written)
	if err == nil && value == 0 {
		err = errors.New("must be more than zero")
	}
	return value, err
}
