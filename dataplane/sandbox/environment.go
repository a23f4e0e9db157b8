package sandbox

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// environment is a list of NAME=value.
type environment []string

func (e environment) get(name string) string {
	for _, variable := range e {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value
		}
	}
	return ""
}

// unset removes variables in any case, since npm and proxy settings are read in either.
func (e *environment) unset(names ...string) {
	*e = slices.DeleteFunc(*e, func(variable string) bool {
		key, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(key, name) })
	})
}

func (e *environment) set(name, value string) {
	e.unset(name)
	*e = append(*e, name+"="+value)
}

// moveIn points programs at the server's own home, and so at its own caches.
func (e *environment) moveIn(home, temp string) {
	e.unset("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "TMP", "TEMP",
		"npm_config_cache", "npm_config_userconfig", "UV_CACHE_DIR", "UV_TOOL_DIR", "PIP_CACHE_DIR")
	e.set("HOME", home)
	e.set("TMPDIR", temp)
}

// withProxy returns the plan's environment, pointed at the proxy if it has one.
func (p *plan) withProxy(port int) []string {
	env := append(environment{}, p.env...)
	if p.network != networkProxied {
		return env
	}
	env.unset("http_proxy", "https_proxy", "all_proxy", "no_proxy", "npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy")
	url := fmt.Sprintf("http://127.0.0.1:%d", port)
	env = append(env, "HTTP_PROXY="+url, "http_proxy="+url, "HTTPS_PROXY="+url, "https_proxy="+url)
	if !p.hosts.namesLoopback() {
		// What the server itself listens on is reached directly.
		env = append(env, "NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1")
	}
	env.set("NODE_USE_ENV_PROXY", "1")
	return env
}

// withholdSecrets drops the secret-looking variables that the server was not
// meant to get: those that neither keep, nor its own command line, names.
func (p *plan) withholdSecrets(keep []string) {
	named := strings.FieldsFunc(strings.Join(p.args[1:], " "), func(r rune) bool { return r != '_' && !isAlphanumeric(r) })
	var withheld []string
	p.env = slices.DeleteFunc(p.env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		kept := slices.Contains(named, name) && name == strings.ToUpper(name) || slices.ContainsFunc(keep, func(pattern string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		})
		if kept || !looksSecret(name, value) {
			return false
		}
		withheld = append(withheld, name)
		return true
	})
	if len(withheld) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("contain mode withholds %s from the server; --keep-env NAME passes one on", strings.Join(withheld, ", ")))
	}
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

var (
	// secretEndings end a word of a name, as in PGPASSWORD. secretWords are one, since MONKEY is no key.
	secretEndings = []string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"}
	secretWords   = []string{"KEY", "KEYS", "PASS", "PAT", "AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "CREDS", "DSN", "JWT", "WEBHOOK"}
	secretStarts  = []string{"sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "AKIA", "AIza", "eyJ", "Bearer "}
)

func looksSecret(name, value string) bool {
	if value == "" {
		return false
	}
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return r < 'A' || r > 'Z' })
	for _, word := range words {
		if slices.Contains(secretWords, word) || word == "PWD" && len(words) > 1 ||
			slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
	}
	return hasURLPassword(value) || strings.Contains(value, "PRIVATE KEY-----") || strings.Contains(strings.ToLower(value), "password=") ||
		slices.ContainsFunc(secretStarts, func(start string) bool { return strings.HasPrefix(value, start) && len(value) >= len(start)+16 })
}

func hasURLPassword(value string) bool {
	_, rest, _ := strings.Cut(value, "://")
	authority, _, _ := strings.Cut(rest, "/")
	account, _, hasAccount := strings.Cut(authority, "@")
	return hasAccount && strings.Contains(account, ":")
}
