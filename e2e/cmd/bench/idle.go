package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settling lets work that follows a reply finish before a process counts as idle.
const settling = 2 * time.Second

func (b *bench) idleWrappers() error {
	if !b.canWatchProcesses() {
		return nil
	}
	if err := b.connectEach(); err != nil {
		return err
	}
	trees := make([][]int, len(b.peers))
	for w, p := range b.peers {
		trees[w] = withHelpers(p.cmd.Process.Pid)
	}
	cpu := b.idleCPU(trees)
	own, whole := make([]float64, len(trees)), make([]float64, len(trees))
	for w, tree := range trees {
		own[w] = megabytes(tree[0], "Rss")
		for _, pid := range tree {
			whole[w] += megabytes(pid, "Pss")
		}
	}
	b.printRow("memory resident", "%.1f MB", own)
	b.printRow("memory with helpers", "%.1f MB", whole) // pages that they share count once
	b.printRow("idle CPU", "%.3f %%", cpu)
	return nil
}

func (b *bench) idleDaemon() error {
	if b.canWatchProcesses() {
		cpu := b.idleCPU([][]int{{b.daemon}})[0]
		b.printOwn("daemon", "%.1f MB resident and %.3f %% of a core, idle after the rows above", megabytes(b.daemon, "Rss"), cpu)
	}
	return nil
}

func (b *bench) canWatchProcesses() bool {
	if runtime.GOOS != "linux" {
		b.printOwn(b.row.name, "is measured on Linux only")
	}
	return runtime.GOOS == "linux"
}

// idleCPU is the percentage of one core that each group of processes uses.
func (b *bench) idleCPU(groups [][]int) []float64 {
	time.Sleep(min(settling, b.idle))
	used := make([]float64, len(groups))
	for i, group := range groups {
		used[i] = cpuSeconds(group)
	}
	time.Sleep(b.idle)
	for i, group := range groups {
		used[i] = (cpuSeconds(group) - used[i]) / b.idle.Seconds() * 100
	}
	return used
}

// procFields reads the files of a process that match a pattern, as words.
func procFields(pid int, pattern string) (files [][]string) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/%s", pid, pattern))
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		files = append(files, strings.Fields(strings.ReplaceAll(string(content), "\x00", " ")))
	}
	return files
}

func cpuSeconds(pids []int) (seconds float64) {
	for _, pid := range pids {
		for _, thread := range procFields(pid, "task/*/schedstat") {
			if len(thread) > 0 {
				nanoseconds, _ := strconv.ParseFloat(thread[0], 64)
				seconds += nanoseconds / 1e9
			}
		}
	}
	return seconds
}

// megabytes reads one measure of a process's memory: Rss or Pss.
func megabytes(pid int, measure string) (total float64) {
	words := slices.Concat(procFields(pid, "smaps")...)
	for i, word := range words {
		if word == measure+":" {
			kilobytes, _ := strconv.ParseFloat(words[i+1], 64)
			total += kilobytes / 1024
		}
	}
	return total
}

// withHelpers lists a process and its descendants, but for the server.
func withHelpers(pid int) []int {
	pids := []int{pid}
	for _, word := range slices.Concat(procFields(pid, "task/*/children")...) {
		child, _ := strconv.Atoi(word)
		if args := slices.Concat(procFields(child, "cmdline")...); slices.Index(args, serveCommand) != 1 {
			pids = append(pids, withHelpers(child)...)
		}
	}
	return pids
}

// running is false for a process that has exited, even if nothing has reaped it.
func running(pid int) bool {
	return runtime.GOOS != "linux" || len(slices.Concat(procFields(pid, "cmdline")...)) > 0
}
