// Under the race detector a pool drops some of what it is given.
//go:build !race

package secrets_test

import "testing"

func TestCleanTextAllocatesNothing(t *testing.T) {
	detector, text := newDetector(t, nil), []byte("func load(key string) (token Token) {\n\tpassword = read(path) // https://example.com:80/\n}")
	if allocations := testing.AllocsPerRun(10, func() { detector.FindNamed([]byte("text"), text) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
