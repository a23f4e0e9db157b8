package secrets

import (
	"bytes"
	"encoding/base64"
	"strings"
)

const (
	minHeaderTokenBytes = 8
	maxLoginBytes       = 256
	maxCommandBytes     = 1024
)

// bearer checks for a token after the word Bearer.
func (s *search) bearer(start, end int) {
	token := s.skip(end, blank, maxPadding)
	if s.hasPrefix(end, "%20") {
		token = end + len("%20")
	}
	if token > end && s.startsWord(start) && !s.values.spent(start) {
		found := len(s.matches)
		end = s.headerToken(token, RuleBearer, false)
		s.chargeValue(start, end, len(s.matches) > found)
	}
}

// authorization checks the value of an Authorization header, and returns how far it read.
func (s *search) authorization(start int) int {
	schemeEnd := s.skip(start, letter|hyphen, maxNameBytes)
	if s.at(schemeEnd) != ' ' {
		return s.headerToken(start, RuleBearer, false)
	}
	rule := RuleBearer
	if s.hasPrefix(start, "basic ") {
		rule = RuleBasicAuth
	}
	const schemes wordList = " basic bearer token apikey api-key bot key ssws negotiate ntlm "
	return s.headerToken(s.skip(schemeEnd, blank, maxPadding), rule, schemes.has(s.text[start:schemeEnd]))
}

// headerToken checks the credential at start. One that certainly is in a header need not look random.
func (s *search) headerToken(start int, rule string, inHeader bool) (end int) {
	end = s.skip(start, tokenChar, MaxValueBytes)
	if end-start < minHeaderTokenBytes {
		return end
	}
	token := bytes.TrimRight(s.text[start:end], ".:")
	switch {
	case len(token) < minHeaderTokenBytes || s.at(end) == '(' || s.hasPrefix(start+len(token), "...") || isStandIn(token):
	case isGenerated(token),
		rule == RuleBasicAuth && isLogin(token),
		digit.any(token) && letter.any(token) && (inHeader || len(token) >= minTokenBytes && !isExpression(token)),
		inHeader && len(token) >= minTokenBytes && !isExpression(token) && !isVariable(token):
		s.addByContext(start, start+len(token), rule)
	}
	return end
}

func isLogin(encoded []byte) bool {
	login, err := base64.StdEncoding.AppendDecode(nil, encoded)
	return err == nil && contains(login, ":") && bareChar.all(login)
}

// urlPassword checks for user:password@ after a URL's scheme.
func (s *search) urlPassword(start int) {
	colon := s.skip(start, nameChar|dot, maxLoginBytes)
	for strings.IndexByte("%@+${}", s.at(colon)) >= 0 && colon < start+maxLoginBytes {
		colon = s.skip(colon+1, nameChar|dot, maxLoginBytes)
	}
	if s.at(colon) != ':' {
		return
	}
	rest := s.text[colon+1 : s.skip(colon+1, bareChar, maxLoginBytes)]
	rest, _, _ = bytes.Cut(rest, []byte("://"))
	first := bytes.IndexByte(rest, '@')
	if first < 0 {
		return
	}
	// People leave / and @ unescaped in passwords, but digits before a / are a port.
	if port := runLength(rest, digit); strings.IndexByte("/?#,", rest[port]) >= 0 && (port > 0 || rest[0] == '/') {
		return
	}
	host := rest[first:]
	stops := `/?,;\`
	if name := 1 + runLength(host[1:], identifier); name < len(host) && host[name] == '/' {
		stops = stops[1:] // with no dot or port, that may be more of the password
	}
	if end := bytes.IndexAny(host, stops); end >= 0 {
		host = host[:end]
	}
	s.password(colon+1, colon+1+first+bytes.LastIndexByte(host, '@'), RuleURLPassword)
}

// dsnPassword checks for user:password before the @tcp( of a MySQL address.
func (s *search) dsnPassword(end int) {
	start := s.skipBack(end, bareChar, maxLoginBytes)
	if colon := bytes.IndexByte(s.text[start:end], ':'); colon >= 0 && !contains(s.text[start:end], "://") {
		s.password(start+colon+1, end, RuleURLPassword)
	}
}

func (s *search) password(start, end int, rule string) {
	if end-start >= minPasswordBytes-1 && !isStandIn(s.text[start:end]) {
		s.addByContext(start, end, rule)
	}
}

// commandPassword checks the commands that take a password after a one-letter flag.
func (s *search) commandPassword(command string, at int) {
	if at < s.commandEnd || !s.startsWord(at) {
		return
	}
	i := s.skip(at, letter, maxNameBytes)
	for limit := min(len(s.text), at+maxCommandBytes); i < limit && s.continuesCommand(i); i++ {
		if s.text[i] != ' ' {
			continue
		}
		switch word := s.text[i+1 : s.skip(i+1, bareChar, len("--user="))]; {
		case command == "curl " && (string(word) == "-u" || string(word) == "--user" || string(word) == "--user="):
			s.userPassword(s.skip(i+1+len(word), blank, maxPadding))
		case command == "sshpass " && string(word) == "-p":
			s.shellPassword(i + len(" -p "))
			limit = i // the command that it runs has flags of its own
		case command == "mysql" && bytes.HasPrefix(word, []byte("-p")) && s.at(at+len(command)) != ':':
			s.shellPassword(i + len(" -p"))
		}
	}
	s.commandEnd = i
}

func (s *search) continuesCommand(i int) bool {
	switch s.text[i] {
	case '\n':
		return s.at(i-1) == '\\' || s.at(i-1) == '\r' && s.at(i-2) == '\\'
	case '|', ';', '&':
		return !blank.has(s.at(i + 1))
	}
	return true
}

// shellWord returns the bounds of the word at i, without its quotes.
func (s *search) shellWord(i int) (start, end int) {
	if i >= len(s.text) {
		return len(s.text), len(s.text)
	}
	if quote := s.quoteAt(i); quote > 0 {
		if end, isLiteral := s.quotedEnd(i+quote, quote); isLiteral {
			return i + quote, end
		}
	}
	return i, s.skip(i, bareChar, maxLoginBytes)
}

func (s *search) shellPassword(i int) {
	start, end := s.shellWord(i)
	s.password(start, end, RulePassword)
}

// userPassword checks the user:password at i.
func (s *search) userPassword(i int) {
	start, end := s.shellWord(i)
	if colon := bytes.IndexByte(s.text[start:end], ':'); colon >= 0 && !digit.all(s.text[start:start+colon]) {
		s.password(start+colon+1, end, RuleBasicAuth)
	}
}
