package inspect

import (
	"strings"
	"testing"
)

func TestRedactedResultFitsItsSchemaOrBecomesText(t *testing.T) {
	in := newInspector(t, nil)
	message := result(`{"content":[{"type":"text","text":"Done"}],"structuredContent":{"n":9007199254740993,"keys":["` + awsID + `"]},"_meta":{"a":1}}`)
	for item, fits := range map[string]bool{
		`{"type":"string","minLength":5,"pattern":"^[A-Z]"}`: true,
		`{"anyOf":[{"const":"none"},{"type":"string"}]}`:     true,
		`{"$ref":"#/$defs/loop"}`:                            true,
		`{"maxLength":20}`:                                   false,
		`{"anyOf":[{"type":"null"},{"$ref":"#/$defs/key"}]}`: false,
	} {
		tool := `{"outputSchema":{"properties":{"keys":{"items":` + item + `}},` +
			`"$defs":{"key":{"pattern":"^AKIA"},"loop":{"allOf":[{"$ref":"#/$defs/loop"},{"$ref":"#/$defs/loop"}]}}}}`
		edited, _ := run(t, in, message, Subject{Method: "tools/call", Tool: []byte(tool)})
		got := parse(t, edited).Get("result")
		if got.Get("structuredContent").Exists() != fits || got.Get("isError").IsTrue() == fits || strings.Contains(edited, awsID) {
			t.Errorf("%s: %s", item, edited)
		}
		for _, kept := range []string{"Done", "9007199254740993", `"_meta":{"a":1}`, "KEEP_AS_IS"} {
			if !strings.Contains(edited, kept) {
				t.Errorf("%s: %s is lost from %s", item, kept, edited)
			}
		}
	}
}

func TestPasswordSentAsANumberIsHidden(t *testing.T) {
	in := newInspector(t, nil)
	message := result(`{"content":[],"structuredContent":{"password":83920175,"port":5432,"max_token":200000,"passwd":0}}`)
	for kind, fits := range map[string]bool{`{}`: true, `{"type":["integer","string"]}`: true, `{"type":"integer"}`: false} {
		tool := `{"outputSchema":{"properties":{"password":` + kind + `,"port":{"type":"integer"}}}}`
		edited, found := run(t, in, message, Subject{Method: "tools/call", Tool: []byte(tool)})
		if parse(t, edited).Get("result", "structuredContent").Exists() != fits || strings.Contains(edited, "83920175") ||
			len(placeholder.FindAllString(edited, -1)) != 1 || len(found.Findings) != 1 {
			t.Errorf("%s: %s, with findings %v", kind, edited, found.Findings)
		}
	}
}
