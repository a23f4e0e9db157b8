package sandbox

import (
	"testing"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func TestFlagsAndPolicyAddUp(t *testing.T) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := Flags(set)
	if Wanted(Merge(flags, nil)) {
		t.Error("a sandbox is wanted with no flag")
	}
	if err := set.Parse([]string{"--no-network", "--allow-bin", "git,ls", "--allow-bin=cat", "--allow-read", "/a,b"}); err != nil {
		t.Fatal(err)
	}
	got := Merge(flags, &pb.Sandbox{Contain: true, AllowBins: []string{"git"}, KeepEnv: []string{"A"}})
	want := &pb.Sandbox{Contain: true, NoNetwork: true, AllowBins: []string{"cat", "git", "ls"}, AllowRead: []string{"/a,b"}, KeepEnv: []string{"A"}}
	if !proto.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnEmptyListIsAnErrorAndLiftsNoLimit(t *testing.T) {
	for _, flag := range []string{"--allow-host", "--allow-bin"} {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		Flags(set)
		if err := set.Parse([]string{flag, ""}); err == nil {
			t.Errorf("%s takes an empty value", flag)
		}
	}
}
