package tree

import "testing"

func TestBatchCommandLine(t *testing.T) {
	got, err := batchCommandLine(`C:\My Tools\run.cmd`, []string{"-y", "@scope/name", "a b", "x&y", "", `say "hi"`, `C:\a b\`, `\"&`, "%PATH%"})
	want := `cmd.exe /d /e:on /v:off /s /c ""C:\My Tools\run.cmd" -y @scope/name "a b" "x&y" "" "say ""hi""" "C:\a b\\" "\\""&" "%%cd:~,%PATH%%cd:~,%""`
	if err != nil || got != want {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
	if _, err := batchCommandLine("run.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break was passed to cmd.exe")
	}
}
