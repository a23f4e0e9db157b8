//go:build !linux

package stdio

func awaitExit(int) bool { return false }
