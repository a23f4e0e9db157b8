package browser

import (
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
)

const link = "http://127.0.0.1:17881/#code=ABC"

func TestForwardingCommand(t *testing.T) {
	for connection, want := range map[string]string{
		"":                               `^$`,
		"192.0.2.1 50000 192.0.2.9 22":   `^ssh -N -L 17881:127.0.0.1:17881 \S*192.0.2.9$`,
		"192.0.2.1 50000 192.0.2.9 2222": `^ssh -N -L 17881:127.0.0.1:17881 -p 2222 \S*192.0.2.9$`,
	} {
		t.Setenv("SSH_CONNECTION", connection)
		if got := ForwardingCommand(link); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%q: got %q", connection, got)
		}
	}
}

func TestOpenReportsABrowserThatCannotStart(t *testing.T) {
	t.Setenv("BROWSER", filepath.Join(t.TempDir(), "missing"))
	if Open(link) == nil {
		t.Error("no error")
	}
}

func TestOpenerNeedsADisplayOnLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems always have one")
	}
	for _, name := range []string{"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"} {
		t.Setenv(name, "")
	}
	if _, err := opener(); err == nil {
		t.Error("an opener was chosen with no display")
	}
	t.Setenv("DISPLAY", ":0")
	if argv, err := opener(); err != nil || argv[0] != "xdg-open" {
		t.Errorf("got %v, %v", argv, err)
	}
}
