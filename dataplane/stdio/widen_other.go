//go:build !linux

package stdio

import "os"

func widenPipes(...*os.File) {}
