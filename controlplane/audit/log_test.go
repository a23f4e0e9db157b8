package audit

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir home.Dir) *Log {
	t.Helper()
	l, err := Open(dir, Options{})
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func call(tool string) *pb.Record {
	return &pb.Record{Kind: pb.KindCall, Connection: "c1", Tool: tool, Decision: pb.DecisionAllow, Arguments: `{"path":"/a"}`}
}

func ids(records []*pb.Record) (ids []uint64) {
	for _, record := range records {
		ids = append(ids, record.GetId())
	}
	return ids
}

func TestRecordsSurviveReopeningInAnOddHome(t *testing.T) {
	name := "a b?mode=ro#%41&é"
	if runtime.GOOS == "windows" {
		name = "a b#%41&é"
	}
	dir := home.Dir(filepath.Join(t.TempDir(), name))
	l := open(t, dir)
	check(t, l.Append(Committed, call("a"), call("b")))
	check(t, l.Append(Synced, call("c")))
	for _, file := range must(os.ReadDir(string(dir))) {
		if mode := must(file.Info()).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %o", file.Name(), mode)
		}
	}
	check(t, l.Close())

	l = open(t, dir)
	if state := l.State(); state.GetRecords() != 3 || state.GetSealed() != 3 || state.GetDamage() != "" {
		t.Fatalf("state = %v", state)
	}
	check(t, l.Append(Committed, call("d")))
	page := must(l.List(t.Context(), &pb.ListRecordsRequest{Limit: 3}))
	if !slices.Equal(ids(page.GetRecords()), []uint64{4, 3, 2}) || page.GetNextBeforeId() != 2 {
		t.Errorf("page = %v", page)
	}
	if recent := must(l.Recent(t.Context(), "c1")); !slices.Equal(ids(recent), []uint64{1, 2, 3, 4}) {
		t.Errorf("recent = %v", recent)
	}
}
