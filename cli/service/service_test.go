package service

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func TestOddPathsStayPaths(t *testing.T) {
	const daemon, dir = `/opt/a "b" 100%/<d>&/agentgated`, "/home/x\nExecStart=y"
	var plist struct {
		Program   []string `xml:"dict>array>string"`
		Variables []string `xml:"dict>dict>string"`
	}
	if err := xml.Unmarshal([]byte(launchdAgent(daemon, dir)), &plist); err != nil || !slices.Equal(append(plist.Program, plist.Variables...), []string{daemon, dir}) {
		t.Errorf("the agent holds %q: %v", plist, err)
	}
	if unit := systemdUnit(daemon, dir); strings.Count(unit, "\nExecStart=") != 1 || !strings.Contains(unit, `ExecStart="/opt/a \"b\" 100%%/<d>&/agentgated"`) {
		t.Errorf("the unit is:\n%s", unit)
	}
}
