package secrets_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

func parse(t testing.TB, json string) jsontree.Value {
	t.Helper()
	value, err := jsontree.Parse([]byte(json), jsontree.DefaultDepth)
	if err != nil {
		t.Fatalf("%v in %s", err, json)
	}
	return value
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestArgumentsAreMaskedInPlace(t *testing.T) {
	detector := newDetector(t, nil)
	for arguments, want := range map[string]string{
		`{"n": 9007199254740993, "a": [[{"b": "\u00e9 \u0041` + awsID[1:] + `\n"}]]}`: `{"n": 9007199254740993, "a": [[{"b": "\u00e9 [REDACTED:aws-access-token]\n"}]]}`,

		`{"` + awsID + `": 1, "AKIA` + `Q7ZK2LMX5VB4NR3T": 2}`:   `{"[REDACTED:aws-access-token]": 1, "[REDACTED:aws-access-token]#2": 2}`,
		`{"password": 123456, "port": 123456}`:                   `{"password": "[REDACTED:password]", "port": 123456}`,
		`{"user": "postgres", "password": "postgres"}`:           `{"user": "postgres", "password": "[REDACTED:password]"}`,
		`{"a": "` + random40 + `", "token": "` + random40 + `"}`: `{"a": "[REDACTED:generic-api-key]", "token": "[REDACTED:generic-api-key]"}`,
		`{"argv": ["db", "--password", "letmein", "x"]}`:         `{"argv": ["db", "--password", "[REDACTED:password]", "x"]}`,
		`[{"value": "letmein", "name": "DB_PASSWORD"}]`:          `[{"value": "[REDACTED:password]", "name": "DB_PASSWORD"}]`,
		`{"Authorization": ["Bearer abc123def"]}`:                `{"Authorization": ["Bearer [REDACTED:bearer-token]"]}`,
		`{"url": "https://x/?a=%41KIA%49` + awsID[5:] + `&b=%"}`: `{"url": "https://x/?a=[REDACTED:aws-access-token]&b=%"}`,
	} {
		if got := string(detector.ScanArguments(parse(t, arguments)).Masked()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestArgumentsAreSeenThroughEncodings(t *testing.T) {
	detector := newDetector(t, nil)
	long := toBase64(strings.Repeat(".", 50) + awsID + strings.Repeat(".", 50))
	for name, text := range map[string]string{
		"base64":            toBase64(awsID),
		"base64 in a path":  "https://x.example/c/" + base64.RawURLEncoding.EncodeToString([]byte("??>>"+awsID)),
		"wrapped base64":    long[:76] + "\r\n" + long[76:],
		"hex in a host":     "a" + hex.EncodeToString([]byte(awsID)) + ".x.example",
		"three layers":      url.QueryEscape(toBase64(hex.EncodeToString([]byte(awsID + "!")))),
		"twice URL-encoded": "%2541" + awsID[1:],
	} {
		scan := detector.ScanArguments(parse(t, `{"body":`+string(jsontree.Quote(text))+`}`))
		if !slices.Equal(scan.Kinds(), []string{"aws-access-token"}) {
			t.Errorf("%s: kinds %v", name, scan.Kinds())
		}
		if again := detector.ScanArguments(parse(t, string(scan.Masked()))); again.Kinds() != nil {
			t.Errorf("%s: left in %s", name, scan.Masked())
		}
	}
	form := url.QueryEscape(keyBegin + "\n" + keyBody + "\n" + keyEnd)
	if got := detector.Mask("key=" + form); got != "key=[REDACTED:private-key]" {
		t.Errorf("a key in a form: %s", got)
	}
	deep := awsID
	for range secrets.MaxEncodings + 1 {
		deep = toBase64(deep)
	}
	if detector.Mask(deep) != deep {
		t.Error("decoded past the limit")
	}
}

func TestScanMasksDerivedText(t *testing.T) {
	arguments := parse(t, `{"password": "letmein", "url": "https://`+awsID+`.example/"}`)
	scan := newDetector(t, nil).ScanArguments(arguments)
	got := scan.Mask("login letmein at " + strings.ToLower(awsID) + ".example")
	if want := "login [REDACTED:password] at [REDACTED:aws-access-token].example"; got != want {
		t.Errorf("got %s", got)
	}
	if got := string(arguments.Apply(scan.Edits("?"))); got != `{"password": "?", "url": "https://?.example/"}` {
		t.Errorf("got %s", got)
	}
}

func TestMaskCommandAndURL(t *testing.T) {
	detector := newDetector(t, nil)
	for command, want := range map[string]string{
		"server --api-key abc123 --port 8080 /srv/data":   "server --api-key [REDACTED:generic-api-key] --port 8080 /srv/data",
		"docker run -e DB_PASSWORD=letmein -e TOKEN x":    "docker run -e DB_PASSWORD=[REDACTED:password] -e TOKEN x",
		"/bin/mysql -pletmein":                            "/bin/mysql -p[REDACTED:password]",
		"bridge https://x.example/s/" + random40 + "/sse": "bridge https://x.example/s/[REDACTED:url-credential]/sse",
		"server --key " + random40:                        "server --key [REDACTED:generic-api-key]",
	} {
		if got := strings.Join(detector.MaskCommand(strings.Fields(command)), " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	for address, want := range map[string]string{
		"https://a:letmein@x.example/mcp?k=" + random40 + "&v=2": "https://a:[REDACTED:connection-string-password]@x.example/mcp?k=[REDACTED:url-credential]&v=2",
		"https://" + random40 + "@x.example":                     "https://[REDACTED:url-credential]@x.example",
		"http://127.0.0.1:8080/mcp":                              "http://127.0.0.1:8080/mcp",
	} {
		if got := detector.MaskURL(address); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func FuzzScanArguments(f *testing.F) {
	f.Add(`{"password": ["a\ud83d1b", 1234], "` + awsID + `": {"name": "token", "value": "%41` + toBase64(github) + `"}}`)
	detector := newDetector(f, nil)
	f.Fuzz(func(t *testing.T, json string) {
		if arguments, err := jsontree.Parse([]byte(json), jsontree.DefaultDepth); err == nil && !strings.Contains(json, "REDACTED") {
			parse(t, string(detector.ScanArguments(arguments).Masked()))
		}
	})
}

func TestKnownFindsValuesThatAreAlike(t *testing.T) {
	var values []secrets.Value
	var text []byte
	for i := range secrets.MaxKnownValues + 1 {
		value := fmt.Sprintf("<%d>%s", i, random40[:i%40])
		values, text = append(values, secrets.Value{Text: value}), append(text, strings.ToUpper(value)...)
	}
	if found := secrets.NewKnown(values).Find(text); len(found) != secrets.MaxKnownValues {
		t.Errorf("found %d", len(found))
	}
}
