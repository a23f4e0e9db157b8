package secrets

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/agentgate-mcp/agentgate/internal/literal"
)

// PlaceholderPrefix starts the stand-in for a hidden secret, which is never itself one.
const PlaceholderPrefix = "AGENTGATE_REDACTED_"

const (
	minPasswordBytes = 4
	minAPIKeyBytes   = 6
	minTokenBytes    = 16
	awsSecretBytes   = 40
)

// judge returns the rule under which a literal value of this name is a secret, or "".
func (d *Detector) judge(r role, name, value []byte) string {
	if len(value) < minPasswordBytes || bytes.EqualFold(name, value) || isVersion(value) {
		return ""
	}
	if len(value) == awsSecretBytes && base64Char.all(value) && containsFold(name, "secret") &&
		(containsFold(name, "aws") || containsFold(name, "access")) && looksRandom(value) {
		return RuleAWSSecret
	}
	if r == rolePassword {
		if isStandIn(value) || isLabel(value) && !isServiceVariable(name) {
			return ""
		}
		return RulePassword
	}
	if !bareChar.all(value) || r != roleAPIKey && !isGenerated(value) && !isShortToken(name, value) || isStandIn(value) {
		return ""
	}
	if rule := d.provider(name, value); rule != "" {
		return rule
	}
	if r == roleProviderKey || r == roleAPIKey && (len(value) < minAPIKeyBytes || isLabel(value) || namesSomething(name, value)) {
		return ""
	}
	return RuleAPIKey
}

// isServiceVariable recognises a name such as DB_PASSWORD, which no caption has.
func isServiceVariable(name []byte) bool {
	rest, _ := cutLastWord(name)
	_, service := cutLastWord(rest)
	return isEnvironmentName(name) && passHolders.has(service) && !endsLike(service, "user", "email")
}

func isGenerated(value []byte) bool {
	return len(value) >= minTokenBytes && tokenChar.all(value) && letter.any(value) &&
		!literal.HasPrefix(value, "0x") && looksRandom(value)
}

// isShortToken is for a variable such as BOT_TOKEN, which is less likely to be a parser's.
func isShortToken(name, value []byte) bool {
	return isEnvironmentName(name) && endsLike(name, "_token") && alnum.all(value) && lower.any(value) && isScrambled(value)
}

// isVersion recognises what a manifest gives a package named like auth-token.
func isVersion(value []byte) bool {
	number, _, _ := bytes.Cut(bytes.TrimLeft(value, "^~>=< v"), []byte("-"))
	return (digit | dot).all(number) && bytes.Count(number, []byte(".")) == 2
}

// namesSomething recognises a key that is only named: one kept elsewhere, as in
// `secret: tls-cert`, or a test's "fake-refresh-token".
func namesSomething(name, value []byte) bool {
	if contains(value, "src=") || contains(value, "source=") || literal.HasPrefix(value, `\u`) {
		return true
	}
	if digit.any(value) {
		return false
	}
	for word := range wordsOf(value) {
		if namingWords.has(word) || endsLike(value, "_") {
			return true
		}
	}
	return len(name) == len("secret") && endsLike(name, "secret") && lower.has(name[0]) &&
		(lower | hyphen | dot).all(value) && !lower.all(value) && !contains(value, "secret")
}

const (
	// A value made only of these words shows where a secret would go.
	fillerWords wordList = " password passwd pass pwd passphrase token api key apikey access auth bearer client private user username " +
		"my the a an new old current some any here value string str text name id x foo bar baz test testing fake mock " +
		"true false yes no on off none null nil undefined empty unset required optional hidden masked default " +
		"number boolean bool int object bytes unknown include omit same origin change me changeme changeit todo tbd not set compat files " +
		"enabled disabled configured missing present absent valid invalid expired active inactive revoked pending provided success failed "
	// One of these is enough.
	exampleWords wordList = " your yours example sample dummy placeholder redacted insert replace "
	namingWords  wordList = " token mytoken test fake mock wrong invalid "
	proseWords   wordList = " the a an of for to is in or and if be not must with this that password passphrase "
)

// isFilledIn recognises a provider's prefix followed by filler, as manuals print it.
func isFilledIn(token []byte) bool {
	return containsFold(token, "xxxxxxxx") && entropy(token) < 3.5 || contains(token, PlaceholderPrefix) ||
		containsFold(token, "your_") || containsFold(token, "your-") || endsLike(token, "_here", "-here")
}

// isStandIn recognises what is written in place of a secret: a variable, a
// template, a path, a mask or a manual's example.
func isStandIn(value []byte) bool {
	if isReference(value) || !alnum.any(value) && utf8.RuneCount(value) == len(value) ||
		contains(value, "***") || contains(value, "...") || contains(value, "…") || contains(value, "••") ||
		contains(value, "REDACTED") || bytes.Count(value, value[:1]) > len(value)*9/10 {
		return true
	}
	if isStrong(value) {
		return isFilledIn(value)
	}
	filler := !digit.any(value) && (nameChar | dot | blank).all(value)
	for word := range wordsOf(value) {
		if exampleWords.has(word) || len(word) >= 3 && len(bytes.Trim(word, "xX")) == 0 || literal.HasPrefix(word, "your") {
			return true
		}
		// Alone, "secret" is a password that people really use.
		filler = filler && (fillerWords.has(word) || len(word) < len(value) && len(word) == len("secret") && endsLike(word, "secret"))
	}
	return filler
}

var referencePrefixes = []string{
	"./", "../", "~/", "http://", "https://", "file:", "env:", "env.", "op://", "vault:", "arn:", "ENC[", "!vault", "!secret",
	"process.env", "os.environ", "secrets.", "urn:",
}

func isReference(value []byte) bool {
	first, last := value[0], value[len(value)-1]
	switch {
	case contains(value, "${") || contains(value, "{{") || contains(value, "$(") || contains(value, "#{"),
		first == '<' && contains(value, ">"), first == '{' && contains(value, "}"), first == '[' && last == ']',
		first == '(' && last == ')', first == '%' && last == '%', first == '@' && last == '@',
		first == '$' && identifier.all(value[1:]) && (!digit.any(value) || isEnvironmentName(value[1:])),
		first == '%' && len(value) > 1 && !hexDigit.has(value[1]) && !digit.any(value),
		first == '/' && (lower | digit | underscore | hyphen | dot | plusSlash).all(value),
		(contains(value, "%s") || contains(value, "%v")) && !isStrong(value), literal.HasPrefix(value, "$env:"),
		contains(value, "_") && (upper | underscore).all(value):
		return true
	}
	return slices.ContainsFunc(referencePrefixes, func(prefix string) bool { return literal.HasPrefix(value, prefix) })
}

// isLabel recognises a caption or a description, in any language, such as a form's "Enter a password".
func isLabel(value []byte) bool {
	if !blank.any(value) {
		foreign := utf8.RuneCount(value) < len(value) || literal.HasPrefix(value, "passwor") && letter.all(value)
		return foreign && !digit.any(value) || value[len(value)-1] == ':'
	}
	for word := range bytes.FieldsSeq(value) {
		if proseWords.has(bytes.Trim(word, `.,:;!?()'"`)) {
			return true
		}
	}
	return !digit.any(value) && !(lower | blank).all(value)
}
