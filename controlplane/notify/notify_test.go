package notify

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestTheAgentsTextStaysText(t *testing.T) {
	const text = `-u <a href="x">\n" & do shell script "id`
	linux := command(t.Context(), "linux", "", "title", text)
	if got, want := linux.Args[2:], []string{"--", "title", `-u &lt;a href=&#34;x&#34;&gt;\\n&#34; &amp; do shell script &#34;id`}; !slices.Equal(got, want) {
		t.Errorf("notify-send gets %q, want %q", got, want)
	}
	mac := command(t.Context(), "darwin", "", "title", text)
	if got, want := mac.Args[2:], []string{appleScript, "--", "title", text}; !slices.Equal(got, want) {
		t.Errorf("osascript gets %q, want %q", got, want)
	}
	windows := command(t.Context(), "windows", "", "title", text)
	if strings.Contains(strings.Join(windows.Args, " "), text) || !slices.Contains(windows.Env, "NOTICE_TEXT="+text) {
		t.Errorf("PowerShell must get the text in its environment alone, and runs as %q", windows.Args)
	}
}

func TestAStrippedEnvironmentStillFindsTheDesktop(t *testing.T) {
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "")
	os.Unsetenv("DBUS_SESSION_BUS_ADDRESS")
	environment := command(t.Context(), "linux", "", "title", "text").Environ()
	if !slices.ContainsFunc(environment, func(v string) bool { return strings.HasPrefix(v, "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/") }) {
		t.Error("notify-send is given no session bus")
	}
}

func TestLongTextIsCut(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the notifier is a shell script")
	}
	notifier := filepath.Join(t.TempDir(), "notifier")
	if err := os.WriteFile(notifier, []byte("#!/bin/sh\nprintf %s \"$2\" > \"$0.text\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := Show(t.Context(), notifier, "title", strings.Repeat("é", 10*MaxRunes)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(notifier + ".text"); string(got) != strings.Repeat("é", MaxRunes) {
		t.Errorf("the notifier got %q", got)
	}
}
