package secrets

import (
	"bytes"
	"iter"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/literal"
)

// maxNameBytes is how much of the end of a name is considered.
const maxNameBytes = 64

// A role is what a name says about its value.
type role uint8

const (
	roleNone role = iota
	// roleProviderKey is any other key: secret only in a provider's format.
	roleProviderKey
	// roleToken is secret if it looks generated, since parsers have tokens too.
	roleToken
	// roleAPIKey and rolePassword are secret if they are literal.
	roleAPIKey
	rolePassword
	roleAuthorization
	roleCookie
)

// A wordList is words between spaces, which needs no building when a process starts.
type wordList string

func (list wordList) has(word []byte) bool {
	var padded [24]byte
	if len(word) == 0 || len(word) > len(padded)-2 {
		return false
	}
	for i, c := range word {
		padded[i+1] = c | 0x20
	}
	padded[0], padded[len(word)+1] = ' ', ' '
	return strings.Contains(string(list), string(padded[:len(word)+2]))
}

// endsLike reports whether text ends with one of the words, ignoring case.
func endsLike(text []byte, words ...string) bool {
	for _, word := range words {
		if len(text) >= len(word) && literal.HasPrefix(text[len(text)-len(word):], word) {
			return true
		}
	}
	return false
}

const (
	// Words that may follow the telling one, as in SECRET_KEY_BASE.
	variants wordList = " base value prod production dev development test staging live local old new primary secondary hex plain data "
	// A model must be able to send these tokens back, and they grant nothing.
	harmlessTokens wordList = " page next prev previous continuation pagination paging cursor sync resume progress client " +
		"idempotency request cancel cancellation delta start starting change lock scroll public csrf xsrf authenticity key "
	accessTokens wordList = " access auth api refresh bearer bot session security private personal oauth secret admin "
	apiKeys      wordList = " api secret "
	otherKeys    wordList = " access private priv signing encryption master license account auth client app application " +
		"subscription service role admin shared hmac jwt consumer deploy webhook session tls "
	publicKeys wordList = " public pub publishable anon site cache idempotency partition gpg pgp "
	// Names of switches and references, such as has_password or existingSecret.
	notHolders wordList = " has is use show hide forgot existing require requires enable no pull invalid incorrect wrong " +
		"missing err error bad reset change confirm enter ask prompt "
	passHolders wordList = " db database user admin root smtp mail email redis mysql pg postgres ftp ssh proxy auth key store rabbitmq mongo ldap "
)

// cutLastWord splits a name before its last word, whether in snake or camel case.
func cutLastWord(name []byte) (rest, word []byte) {
	end := len(name)
	for end > 0 && !letter.has(name[end-1]) {
		end--
	}
	start := end
	for start > 0 && classes[name[start-1]]&letter == classes[name[end-1]]&letter {
		start--
	}
	if start > 0 && upper.has(name[start-1]) && lower.has(name[start]) {
		start--
	}
	return name[:start], name[start:end]
}

// wordsOf yields the words of a name or phrase, last first.
func wordsOf(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest, word := cutLastWord(text); len(word) > 0 && yield(word); {
			rest, word = cutLastWord(rest)
		}
	}
}

func roleOf(name []byte) role {
	rest, last := cutLastWord(name)
	if len(rest) > 0 && variants.has(last) {
		rest, last = cutLastWord(rest)
	}
	_, before := cutLastWord(rest)
	switch {
	case endsLike(last, "password", "passwd", "passphrase"):
		return unless(notHolders.has(before), rolePassword)
	case endsLike(last, "secret", "apikey", "secretkey", "accesstoken", "authtoken", "apitoken"):
		return unless(notHolders.has(before), roleAPIKey)
	case endsLike(last, "token"):
		if accessTokens.has(before) {
			return roleAPIKey
		}
		return unless(harmlessTokens.has(before) || harmlessTokens.has(last[:len(last)-len("token")]), roleToken)
	case endsLike(last, "key"):
		return roleOfKey(name, before, last)
	case endsLike(last, "pwd", "pass"):
		return roleOfAbbreviation(name, before, last)
	case endsLike(last, "authorization"):
		return roleAuthorization
	case endsLike(last, "cookie", "cookies"):
		return roleCookie
	case endsLike(last, "auth", "credential", "credentials"):
		return roleToken
	}
	return roleNone
}

func roleOfKey(name, before, last []byte) role {
	if len(last) > len("key") {
		before = last[:len(last)-len("key")]
	}
	switch {
	case string(name) == "--key":
		return roleToken
	case len(before) == 0 || publicKeys.has(before):
		return roleNone
	case apiKeys.has(before):
		return roleAPIKey
	case otherKeys.has(before) || isEnvironmentName(name) && len(last) == len("key"):
		return roleToken
	}
	return roleProviderKey
}

// roleOfAbbreviation tells DB_PASS from a compiler's pass, and Pwd from the shell's PWD.
func roleOfAbbreviation(name, before, last []byte) role {
	if endsLike(last, "pwd") {
		return unless(string(name) == "PWD" || string(name) == "OLDPWD", rolePassword)
	}
	qualified := passHolders.has(before) || passHolders.has(last[:len(last)-len("pass")])
	return unless(!qualified && (len(before) == 0 || string(last) != "PASS"), rolePassword)
}

func unless(harmless bool, r role) role {
	if harmless {
		return roleNone
	}
	return r
}

func isEnvironmentName(name []byte) bool { return (upper | digit | underscore).all(name) }

func containsFold(text []byte, word string) bool {
	for i := range text {
		if text[i]|0x20 == word[0]|0x20 && literal.HasPrefix(text[i:], word) {
			return true
		}
	}
	return false
}

func contains(text []byte, part string) bool { return bytes.Contains(text, []byte(part)) }
