package relay

// growStack gives a new goroutine, at once, the stack that carrying a message takes.
// Left to itself, the runtime would copy a deep stack several times for every message.
//
//go:noinline
func growStack(at int) byte {
	var room [10 << 10]byte
	return room[at]
}
