package sandbox

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Flags registers the sandbox's flags, and returns what parsing them fills in.
// Contain is the caller's to set, from its --mode.
func Flags(flags *pflag.FlagSet) *pb.Sandbox {
	s := &pb.Sandbox{}
	flags.BoolVar(&s.NoNetwork, "no-network", false, "keep the server off the network and away from this machine's Unix sockets")
	flags.BoolVar(&s.BestEffort, "no-network-best-effort", false, "start with a warning if a layer of the sandbox is not available here")
	flags.Var((*allowList)(&s.AllowHosts), "allow-host", "let the server reach only these `hosts` (name, *.name or address, with an optional :port)")
	flags.Var((*allowList)(&s.AllowBins), "allow-bin", "let the server run only these `programs`, besides itself and its interpreter")
	// A folder's name may hold a comma.
	flags.StringArrayVar(&s.AllowRead, "allow-read", nil, "limit the server's files, and let it read this `path` (repeatable)")
	flags.StringArrayVar(&s.AllowWrite, "allow-write", nil, "limit the server's files, and let it read and write this `path` (repeatable)")
	flags.StringSliceVar(&s.KeepEnv, "keep-env", nil, "in contain mode, pass on these secret-looking `variables`")
	return s
}

// An allowList is a flag's entries, between commas. An empty value, such as an unset
// variable leaves, is an error, since a list with no entries limits nothing.
type allowList []string

func (l *allowList) Set(value string) error {
	for entry := range strings.SplitSeq(value, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			return errors.New("an entry is empty")
		}
		*l = append(*l, entry)
	}
	return nil
}

func (l *allowList) String() string { return strings.Join(*l, ",") }

func (*allowList) Type() string { return "strings" }

// Merge joins what the flags and the policy ask for: a switch is on if either
// sets it, and the lists add up. Either may be nil.
func Merge(flags, policy *pb.Sandbox) *pb.Sandbox {
	return &pb.Sandbox{
		Contain:    flags.GetContain() || policy.GetContain(),
		NoNetwork:  flags.GetNoNetwork() || policy.GetNoNetwork(),
		BestEffort: flags.GetBestEffort() || policy.GetBestEffort(),
		AllowHosts: union(flags.GetAllowHosts(), policy.GetAllowHosts()),
		AllowBins:  union(flags.GetAllowBins(), policy.GetAllowBins()),
		AllowRead:  union(flags.GetAllowRead(), policy.GetAllowRead()),
		AllowWrite: union(flags.GetAllowWrite(), policy.GetAllowWrite()),
		KeepEnv:    union(flags.GetKeepEnv(), policy.GetKeepEnv()),
	}
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// Wanted reports whether the settings limit anything.
func Wanted(s *pb.Sandbox) bool {
	return limitsNetwork(s) || limitsFiles(s) || len(s.GetAllowBins()) > 0
}

func limitsNetwork(s *pb.Sandbox) bool {
	return s.GetContain() || s.GetNoNetwork() || len(s.GetAllowHosts()) > 0
}

func limitsFiles(s *pb.Sandbox) bool {
	return s.GetContain() || len(s.GetAllowRead())+len(s.GetAllowWrite()) > 0
}
