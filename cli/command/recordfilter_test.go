package command

import (
	"testing"
	"time"
)

func TestMomentsAsPeopleWriteThem(t *testing.T) {
	now := time.Date(2027, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	for text, want := range map[string]string{
		"90m": "2027-03-10T08:30:00Z", "30d": "2027-02-08T10:00:00Z", "2027-01-31": "2027-01-30T22:00:00Z",
		"2027-01-31 09:00": "2027-01-31T07:00:00Z", "2027-01-31 09:00:05": "2027-01-31T07:00:05Z",
		"2027-01-31T09:00:00.25Z": "2027-01-31T09:00:00.25Z",
		// As a time to prune before, each of these would mean everything.
		"-1h": "", "-3d": "", "d": "", "30": "", "0": "", "": "",
	} {
		got := ""
		if at, ok := parseMoment(text, now); ok {
			got = at.UTC().Format(time.RFC3339Nano)
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}
