package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const soakPolicy = `version: 1
defaults:
  decision: allow
rules:
  - {id: no-leaks, contains_secrets: true, decision: deny}
  - {id: forbidden, tools: forbidden, decision: deny}
  - {id: risky, tools: risky, decision: require_approval}
  - {id: fickle, tools: fickle, decision: %s}
`

// A soak is one round: a fresh home under mixed load, while faults strike.
type soak struct {
	*testing.T
	w      *harness.World
	server *harness.Fixture
	policy string
	seed   uint64
	// longestFault bounds how long the daemon stays frozen, the disk full or a reader stalled.
	longestFault time.Duration

	enough                        atomic.Bool
	numbers, successes, approvals atomic.Int64
	// The first user is spared the kills, so that one shim lives through every other fault.
	users [4]atomic.Pointer[soakUser]
	calls sync.Map // *soakCall by its mark
}

// TestSoak runs one short round. With SOAK=10m it runs harsher ones for that long.
// SOAK_SEED repeats a round's choices, though not its timing.
func TestSoak(t *testing.T) {
	t.Parallel()
	seed, length := uint64(1), time.Duration(0)
	var err error
	if text := os.Getenv("SOAK"); text != "" {
		seed = uint64(rand.Uint32())
		length, err = time.ParseDuration(text)
	}
	if text := os.Getenv("SOAK_SEED"); text != "" && err == nil {
		seed, err = strconv.ParseUint(text, 10, 64)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !inNamespaceAs(t, 0) {
		return
	}
	for end := time.Now().Add(length); ; seed++ {
		passed := t.Run(fmt.Sprint("SOAK_SEED=", seed), func(t *testing.T) {
			if length == 0 {
				newSoak(t, seed, 500*time.Millisecond).run(1)
			} else {
				newSoak(t, seed, 7*time.Second).run(3)
			}
		})
		if !passed || time.Now().After(end) {
			return
		}
	}
}

func newSoak(t *testing.T, seed uint64, longestFault time.Duration) *soak {
	disk := smallDisk(t, 128)
	s := &soak{T: t, w: harness.New(t), seed: seed, longestFault: longestFault}
	s.w.GateHome = disk
	s.policy = s.w.Write(s.w.InHome("policy.yaml"), fmt.Sprintf(soakPolicy, "allow"))
	s.w.Write("secret", "token = "+relayToken)
	var script harness.Script
	for _, tool := range []string{"echo", "read_file", "write_file", "bytes", "progress", "forbidden", "risky", "fickle"} {
		script.Tools = append(script.Tools, harness.Tool(tool, "A tool."))
	}
	s.server = s.w.Fixture(script)
	return s
}

func (s *soak) run(deals int) {
	var load sync.WaitGroup
	stopLoad := sync.OnceFunc(func() {
		s.enough.Store(true)
		load.Wait()
	})
	defer stopLoad()
	random := rand.New(rand.NewPCG(s.seed, 0))
	for i := range s.users {
		own := fork(random)
		load.Go(func() { s.keepUsing(&s.users[i], own, i == 0) })
	}
	load.Go(s.answerApprovals)

	s.awaitWork()
	onClients := []func(*rand.Rand){s.killShim, s.killServer, s.killClient, s.stallReader, s.rewritePolicy, s.rewritePolicy}
	onDaemon := []func(*rand.Rand){s.killDaemon, s.killDaemon, s.stopDaemon, s.freezeDaemon, s.fillDisk}
	for range deals {
		s.deal(random, slices.Concat(onClients, onDaemon))
	}
	// Only a daemon that has outlived its clients can show what it leaks.
	s.deal(random, onClients)
	stopLoad()

	s.checkLeaks()
	s.checkCalls()
	s.w.MustCtl("audit", "verify")
	s.w.AssertNotStored(relayToken)
}

func fork(random *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(random.Uint64(), 0)) }

func pause(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(longest))))
}

// deal lets each fault strike once, in any order and overlapping, and requires a recovery.
func (s *soak) deal(random *rand.Rand, faults []func(*rand.Rand)) {
	var striking sync.WaitGroup
	for _, i := range random.Perm(len(faults)) {
		pause(random, s.longestFault/3)
		own := fork(random)
		striking.Go(func() { faults[i](own) })
	}
	striking.Wait()
	s.awaitWork()
}

func (s *soak) awaitWork() {
	successes, approvals := s.successes.Load(), s.approvals.Load()
	harness.Eventually(s, "calls to flow, and one to be approved", func() bool {
		return s.successes.Load() >= successes+40 && s.approvals.Load() > approvals
	})
}

func (s *soak) signalDaemon(signal syscall.Signal) (pids []int) {
	pids = s.w.Daemons()
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // another fault may have ended it
	}
	return pids
}

func (s *soak) killDaemon(*rand.Rand) { s.signalDaemon(syscall.SIGKILL) }

func (s *soak) stopDaemon(*rand.Rand) { s.signalDaemon(syscall.SIGTERM) }

func (s *soak) freezeDaemon(random *rand.Rand) {
	s.signalDaemon(syscall.SIGSTOP)
	pause(random, s.longestFault)
	s.signalDaemon(syscall.SIGCONT)
}

func (s *soak) fillDisk(random *rand.Rand) {
	free := fillDisk(s.T, s.w.GateHome)
	pause(random, s.longestFault)
	free()
}

func (s *soak) rewritePolicy(random *rand.Rand) {
	for _, decision := range []string{"[broken", []string{"allow", "deny", "require_approval"}[random.IntN(3)]} {
		pause(random, s.longestFault)
		// In place, as editors do, so the daemon may read half of it.
		if err := os.WriteFile(s.policy, fmt.Appendf(nil, soakPolicy, decision), 0o600); err != nil {
			s.Error(err)
		}
	}
}

func (s *soak) anyUser(random *rand.Rand, among []atomic.Pointer[soakUser]) (user *soakUser) {
	slot := &among[random.IntN(len(among))]
	harness.Eventually(s, "a client to start", func() bool { user = slot.Load(); return user != nil })
	return user
}

func (s *soak) killShim(random *rand.Rand) {
	user := s.anyUser(random, s.users[1:])
	if !user.killed.Swap(true) && s.w.Alive(user.shim.PID) {
		_ = syscall.Kill(user.shim.PID, syscall.SIGKILL)
	}
}

func (s *soak) killClient(random *rand.Rand) {
	user := s.anyUser(random, s.users[1:])
	user.killed.Store(true)
	user.client.Kill()
}

func (s *soak) killServer(random *rand.Rand) {
	servers := slices.DeleteFunc(s.w.Processes(), func(r harness.Running) bool { return !slices.Equal(r.Args, s.server.Command) })
	if pick := random.Int(); len(servers) > 0 {
		_ = syscall.Kill(servers[pick%len(servers)].PID, syscall.SIGKILL)
	}
}

func (s *soak) stallReader(random *rand.Rand) {
	user := s.anyUser(random, s.users[:])
	user.reading.Lock()
	defer user.reading.Unlock()
	pause(random, s.longestFault)
}

// answerApprovals is the person. It also approves each call that was cancelled, if it can.
func (s *soak) answerApprovals() {
	for ; !s.enough.Load() || s.anyoneLeft(); time.Sleep(50 * time.Millisecond) {
		var answering sync.WaitGroup
		for line := range strings.Lines(s.w.Ctl("approvals", "list", "--json").Stdout) {
			approval := harness.JSON(line)
			found, _ := s.calls.Load(harness.JSON(approval.Get("arguments").Str()).Get("mark").Str())
			call, answer := found.(*soakCall), "approve"
			if call.fate == toBeCancelled && !call.cancelled.Load() {
				continue
			} else if call.fate == toBeRefused {
				answer = "deny"
			}
			answering.Go(func() { s.w.Ctl("approvals", answer, approval.Get("id").Str()) }) // a fault may come between
		}
		answering.Wait()
	}
}

func (s *soak) anyoneLeft() bool {
	for i := range s.users {
		if s.users[i].Load() != nil {
			return true
		}
	}
	return false
}

// checkCalls holds what the clients were told against what the server got and what is recorded.
func (s *soak) checkCalls() {
	marks, permitted, received := map[harness.JSON]string{}, map[string]bool{}, map[string]int{}
	for _, record := range s.w.Records() {
		switch mark := harness.JSON(record.Get("arguments").Str()).Get("mark").Str(); {
		case harness.Where("kind", "call")(record):
			marks[record.Get("id")] = mark
			permitted[mark] = permitted[mark] || record.Get("decision").Str() == "allow"
		case harness.Where("kind", "approval", "status", "released")(record):
			permitted[marks[record.Get("call_id")]] = true
		}
	}
	for _, call := range s.server.Calls() {
		received[call.Get("params.arguments.mark").Str()]++
	}
	tally := map[string]int{}
	for _, value := range s.calls.Range {
		call := value.(*soakCall)
		allowed, recorded := permitted[call.mark]
		if problem := call.problem(received[call.mark], recorded, allowed); problem != "" {
			s.Errorf("%s (%s) %s; the client got %s", call.mark, call.tool, problem, call.reply)
		}
		tally[call.summary()]++
	}
	s.Log(tally)
}
