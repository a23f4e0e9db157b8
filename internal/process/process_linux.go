package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Positions in /proc/PID/stat, counted from the field after the name.
const (
	stateField    = 0
	parentField   = 1
	terminalField = 4
	startedField  = 19
)

// Lookup describes the process. A zombie counts as gone.
func Lookup(pid int) (Info, error) {
	content, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Info{}, err
	}
	// The name may itself hold spaces and brackets.
	stat := string(content)
	open, shut := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[shut+1:])
	if open < 0 || len(fields) <= startedField || fields[stateField] == "Z" {
		return Info{}, fmt.Errorf("process %d has ended", pid)
	}
	info := Info{PID: pid, Name: stat[open+1 : shut], HasTerminal: fields[terminalField] != "0"}
	if info.Parent, err = strconv.Atoi(fields[parentField]); err != nil {
		return Info{}, err
	}
	info.Started, err = strconv.ParseUint(fields[startedField], 10, 64)
	return info, err
}

// Args returns the process's command line, or nothing if it cannot be read.
func Args(pid int) []string {
	content, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	if err != nil || len(content) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(content), "\x00"), "\x00")
}
