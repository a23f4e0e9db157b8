//go:build !linux

package audit

func fillToLimit(*Log) int { return 1 }
