package inspect

import (
	"strings"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/jsontree"
)

func TestRepeatedStringsAreEachJudgedInTheirPlace(t *testing.T) {
	long := string(jsontree.Quote(strings.Repeat("a line\n", 100) + "key " + awsID))
	message := result(`{"content":[{"type":"text","text":` + long + `}],"structuredContent":{"content":` + long +
		`,"user":"postgres","password":"postgres","role":"postgres","rows":[{"password":"postgres"}]}}`)
	edited, _ := run(t, newInspector(t, nil), message, toolCall)
	if strings.Contains(edited, awsID) || strings.Count(edited, "KEEP_AS_IS") != 4 ||
		!strings.Contains(edited, `"user":"postgres"`) || !strings.Contains(edited, `"role":"postgres"`) {
		t.Error(edited)
	}
}
