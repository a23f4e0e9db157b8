// Command standin is the parent process of whatever a test starts, and so stands
// for an MCP client. It exits when the test closes file descriptor 3.
package main

import (
	"encoding/gob"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/agentgate-mcp/agentgate/e2e/harness"
)

const filesPerRequest = 4 // stdin, stdout, stderr and the request's socket

func main() {
	inherited := os.NewFile(3, "control")
	conn, err := net.FileConn(inherited)
	if err != nil {
		log.Fatal(err)
	}
	_ = inherited.Close()
	for {
		rights := make([]byte, syscall.CmsgSpace(4*filesPerRequest))
		_, n, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), rights)
		if err != nil || n == 0 {
			return
		}
		if err := spawn(rights[:n]); err != nil {
			log.Fatal(err)
		}
	}
}

func spawn(rights []byte) error {
	messages, err := syscall.ParseSocketControlMessage(rights)
	if err != nil {
		return err
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	var files [filesPerRequest]*os.File
	for i, descriptor := range descriptors {
		files[i] = os.NewFile(uintptr(descriptor), "passed")
	}
	socket := files[3]
	var request harness.Spawn
	if err := gob.NewDecoder(socket).Decode(&request); err != nil {
		return err
	}
	if request.Dial != "" {
		go join(files, request.Dial)
		return nil
	}
	cmd := exec.Command(request.Argv[0], request.Argv[1:]...)
	cmd.Env, cmd.Dir = request.Env, request.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[1], files[2]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: request.Terminal}
	err = cmd.Start()
	for _, file := range files[:3] {
		_ = file.Close()
	}
	go report(socket, cmd, err)
	return nil
}

// join connects to an address for the test, until either side hangs up.
func join(files [filesPerRequest]*os.File, address string) {
	near, err := net.FileConn(files[3])
	for _, file := range files {
		_ = file.Close()
	}
	if err != nil {
		log.Fatal(err)
	}
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	_, _ = near.Write([]byte{0})
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}

func report(socket *os.File, cmd *exec.Cmd, startErr error) {
	defer socket.Close()
	answers := gob.NewEncoder(socket)
	if startErr != nil {
		_ = answers.Encode(harness.Spawned{Error: startErr.Error()})
		return
	}
	_ = answers.Encode(harness.Spawned{PID: cmd.Process.Pid})
	_ = cmd.Wait()
	code := cmd.ProcessState.ExitCode()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		code = 128 + int(status.Signal())
	}
	_ = answers.Encode(code)
}
