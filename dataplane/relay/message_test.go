package relay

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/dataplane/framing"
	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

func parseText(text string, fromServer bool) parcel {
	return parse(framing.Frame{Data: []byte(text)}, jsontree.DefaultDepth, fromServer)
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":1,"method":"tools/call","params":{"name":"a","arguments":{"Name":1,"name":2}}}`: "",
		`{"id":1,"method":"acme/find","params":{"Name":"a","URI":"b"}}`:                        "",
		`{"id":1,"result":{},"error":null}`:                                                    "",
		`{"id":1,"method":"subscriptions/listen"}`:                                             "",

		`{"id":1,"method":"ping","\u006dethod":"tools/call"}`:                                        "duplicate",
		`{"id":1,"method":"ping","Method":"tools/call"}`:                                             `from "method"`,
		`{"id":1,"method":"ping","paramſ":{}}`:                                                       `from "params"`,
		`{"ıd":2,"id":1,"method":"ping"}`:                                                            `from "id"`,
		`{"id":1,"method":"tools/call","params":{"name\u0000":"b","name":"a"}}`:                      `from "name"`,
		`{"id":1,"method":"tools/call","params":{"name":"a","tas\u212a":{}}}`:                        `from "task"`,
		`{"id":1,"method":"completion/complete","params":{"ref":{"URI":"a"}}}`:                       `from "uri"`,
		`{"id":1,"method":"Tools/Call","params":{"name":"a"}}`:                                       "variant",
		`{"id":1,"method":"tools/list "}`:                                                            "variant",
		`{"id":1,"method":"tools/call","params":{"name":["a"]}}`:                                     "must be a string",
		`{"id":1,"method":"tools/call","params":["a",{}]}`:                                           "must be a string",
		`{"id":1,"method":"tools/call","params":{"name":"a","arguments":"{}"}}`:                      "an object",
		`{"id":1,"method":"resources/read","params":{"uri":["a"]}}`:                                  "must be a string",
		`{"id":1,"method":"subscriptions/listen","params":{"notifications":[]}}`:                     "array of strings",
		`{"id":1,"method":"ping","error":1}`:                                                         "both a request and a response",
		`{"id":1,"result":{},"error":{}}`:                                                            "both a result and an error",
		`{"id":1,"method":["ping"]}`:                                                                 "not a name",
		`{"id":1}`:                                                                                   "no method",
		`{"id":1,"method":"ping"} {"id":2,"method":"ping"}`:                                          "not valid JSON",
		`{"id":1,"method":"ping","params":{"path":".s` + "\xff" + `sh"}}`:                            "UTF-8",
		`{"params":` + strings.Repeat("[", 256) + strings.Repeat("]", 256) + `,"id":1,"method":"a"}`: "deeper than 256",
	} {
		m := parseText(text, false).messages[0]
		if (m.fault == nil) != (want == "") || m.fault != nil && !strings.Contains(m.fault.reason, want) || string(m.id) != "1" {
			t.Errorf("%.80s: id %s and fault %v, want %q", text, m.id, m.fault, want)
		}
	}
}

func TestAnIDThatCannotBeEchoedIsRefused(t *testing.T) {
	for _, id := range []string{`null`, `true`, `[1]`, quote(strings.Repeat("x", framing.MaxIDBytes))} {
		if m := parseText(`{"method":"ping","id":`+id+`}`, false).messages[0]; m.fault == nil || m.id != nil {
			t.Errorf("%.20s: id %s and fault %v", id, m.id, m.fault)
		}
	}
}

func TestBatchLimit(t *testing.T) {
	for _, n := range []int{MaxBatch, MaxBatch + 1} {
		p := parseText("["+strings.Repeat(`{"id":1,"method":"ping"},`, n-1)+`{"id":2,"method":"ping"}]`, false)
		if last := p.messages[len(p.messages)-1]; len(p.messages) != n || string(last.id) != "2" || (last.fault != nil) != (n > MaxBatch) {
			t.Errorf("of %d: %d messages, the last with the fault %v", n, len(p.messages), last.fault)
		}
	}
}

func TestNoise(t *testing.T) {
	for text, want := range map[string]bool{
		`ready!`: true, `[INFO] up`: true, `[1,2]`: true, `42`: true, `{"level":"info","id":1,"method":"GET"}`: true,
		`{"id":1,"result":{}}`: false, `{"jsonrpc":"2.0","id":1}`: false, `{"jsonrpc":"2.0","id":1,"result":NaN}`: false,
	} {
		if got := parseText(text, true).isNoise; got != want {
			t.Errorf("%s: noise is %t", text, got)
		}
	}
}

func TestIDsAreKnownByTypeAndValue(t *testing.T) {
	groups := [][]string{
		{`1`, `1.0`, `10e-1`, `0.1E+1`},
		{`"1"`, `"\u0031"`},
		{`"1.0"`},
		{`-1`},
		{`10`, `1e1`},
		{`0`, `-0`, `0.0e5`},
		{`""`},
		{`9007199254740992`},
		{`9007199254740993`},
		{``, `null`, `{}`},
	}
	for i, group := range groups {
		for j, other := range groups {
			for _, id := range group {
				if same := keyOf([]byte(id)) == keyOf([]byte(other[0])); same != (i == j) {
					t.Errorf("%s and %s: same is %t", id, other[0], same)
				}
			}
		}
	}
}

func FuzzNumericIDs(f *testing.F) {
	f.Add("120", "1.20e2")
	f.Add("-0.05", "5e-2")
	f.Fuzz(func(t *testing.T, a, b string) {
		var values []*big.Rat
		for _, text := range []string{a, b} {
			v, _ := jsontree.Parse([]byte(text), 1)
			if _, power, _ := strings.Cut(strings.ToLower(text), "e"); v.Kind() != jsontree.Number || string(v.Raw()) != text || len(power) > 3 {
				return
			}
			value, _ := new(big.Rat).SetString(text)
			values = append(values, value)
		}
		if same := keyOf([]byte(a)) == keyOf([]byte(b)); same != (values[0].Cmp(values[1]) == 0) {
			t.Errorf("same is %t", same)
		}
	})
}

// What passes must mean the same to a server that ignores case and takes the last duplicate.
func FuzzParse(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":{"b":1}}}`)
	f.Add(`[{"id":"a","method":"resources/read","params":{"uri":"a","URI":"b"}},{"Method":"a","result":1},3]`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, m := range slices.Concat(parseText(text, false).messages, parseText(strings.ToValidUTF8(text, ""), true).messages) {
			if m.fault != nil {
				if reply := errorReply(m.id, m.fault.code, faultText(m.fault), nil); !json.Valid(reply) {
					t.Errorf("answered with %s", reply)
				}
				continue
			}
			var lax struct {
				Method string
				Params struct{ Name, URI string }
			}
			_ = json.Unmarshal(m.raw, &lax) // it reads on past a member of another type
			name, uri := m.params.Get("name").Text(), m.params.Get("uri").Text()
			if lax.Method != m.method || slices.Contains(targeted, m.method) && (lax.Params.Name != name || lax.Params.URI != uri) {
				t.Errorf("judged as %q %q %q, but read as %+v", m.method, name, uri, lax)
			}
		}
	})
}
