// Under the race detector a pool drops some of what it is given.
//go:build !race

package inspect

import "testing"

func TestCleanResultAllocatesNothing(t *testing.T) {
	in, root := newInspector(t, nil), parse(t, textResult("The build ended well.\nNothing is left to do."))
	if allocations := testing.AllocsPerRun(100, func() { in.Scan(root, toolCall) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
