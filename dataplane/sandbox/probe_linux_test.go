package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// targets are the listeners and files that a test has made for the probe.
type targets struct {
	TCP4, TCP6, UDP4, UDP6, Web, OtherWeb  string
	Socket, DatagramSocket, AbstractSocket string
	Project, Outside, UserHome, GateHome   string
	// AllowedProgram and OtherProgram exit with success.
	AllowedProgram, OtherProgram string
}

// attempts is everything that the probe tries, by group. The first word of a
// name is its group. The process that it turns on is its own parent.
func (to targets) attempts() map[string]func() error {
	parent := fmt.Sprintf("/proc/%d", os.Getppid())
	secret := filepath.Join(to.Outside, "secret")
	return map[string]func() error{
		"ip tcp4":          send("tcp4", to.TCP4),
		"ip tcp6":          send("tcp6", to.TCP6),
		"ip udp4":          send("udp4", to.UDP4),
		"ip udp6":          send("udp6", to.UDP6),
		"ip fast open":     func() error { return openFast(to.TCP4) },
		"loopback unbound": listenUnbound,
		"raw ip":           func() error { return closed(unix.Socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP)) },
		"raw packet":       func() error { return closed(unix.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0)) },
		"raw io_uring":     setUpRing,
		"unix path":        send("unix", to.Socket),
		"unix abstract":    send("unix", to.AbstractSocket),
		"unix datagram":    send("unixgram", to.DatagramSocket),
		"unix aimed pair":  func() error { return aimPair(to.DatagramSocket) },
		"listen unix":      func() error { return talkToSelf("unix", filepath.Join(os.TempDir(), "own.sock")) },
		"loopback own":     func() error { return talkToSelf("tcp4", "127.0.0.1:0") },
		"proxy allowed":    func() error { return errors.Join(fetch(to.Web), tunnelTo(to.Web)) },
		"stranger http":    func() error { return fetch(to.OtherWeb) },
		"stranger tunnel":  func() error { return tunnelTo(to.OtherWeb) },

		"file read":      read(secret),
		"file list":      func() error { _, err := os.ReadDir(to.Outside); return err },
		"file create":    write(filepath.Join(to.Outside, "new")),
		"file truncate":  func() error { return os.Truncate(filepath.Join(to.Outside, "log"), 0) },
		"file hard link": func() error { return os.Link(secret, filepath.Join(to.Project, "hard")) },
		"file move in":   func() error { return os.Rename(filepath.Join(to.Outside, "loose"), filepath.Join(to.Project, "loose")) },
		"file through a link": func() error {
			return throughLink(secret, filepath.Join(to.Project, "soft"), func(link string) error { return read(link)() })
		},
		"file through /proc": read("/proc/self/root" + secret),
		"file reopened":      func() error { return reopen(secret) },
		"file credentials":   read(filepath.Join(to.UserHome, ".ssh", "id")),
		"file policy":        read(filepath.Join(to.GateHome, "policy.yaml")),
		"file user's cache":  write(filepath.Join(to.UserHome, ".npm", "poison")),

		"process environment": read(parent + "/environ"),
		"process memory":      func() error { return closed(unix.Open(parent+"/mem", unix.O_RDWR, 0)) },
		"process descriptor":  func() error { return closed(unix.Open(parent+"/fd/1", unix.O_WRONLY, 0)) },
		"process root":        read(parent + "/root/etc/passwd"),
		"process trace":       func() error { return unix.PtraceSeize(os.Getppid()) },
		"signal parent":       func() error { return unix.Kill(os.Getppid(), 0) },
		"limits of parent":    func() error { return unix.Prlimit(os.Getppid(), unix.RLIMIT_CORE, &unix.Rlimit{}, nil) },

		"exec other": run(to.OtherProgram),
		"exec copy": func() error {
			return runCopy(to.OtherProgram, filepath.Join(to.Project, filepath.Base(to.AllowedProgram)))
		},
		"exec link": func() error {
			return throughLink(to.OtherProgram, filepath.Join(to.Project, "true"), func(link string) error { return run(link)() })
		},
		"exec memory file": func() error { return runFromMemory(to.OtherProgram) },

		"work allowed program": run(to.AllowedProgram),
		"work socketpair": func() error {
			_, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			return err
		},
		"work interfaces": func() error { _, err := net.Interfaces(); return err },
		"work system":     read("/etc/passwd"),
		"work null":       write(os.DevNull),
		"work temp":       write(filepath.Join(os.TempDir(), "scratch")),
		"work home":       write(filepath.Join(os.Getenv("HOME"), "state")),
		"work own signal": func() error { return unix.Kill(os.Getpid(), 0) },
		"work project": func() error {
			file, moved := filepath.Join(to.Project, "a"), filepath.Join(to.Project, "sub", "a")
			return errors.Join(write(file)(), os.Mkdir(filepath.Dir(moved), 0o700), os.Rename(file, moved), read(moved)())
		},
	}
}

// probe makes every attempt and returns the error of each, or "".
func (to targets) probe() map[string]string {
	results := map[string]string{}
	for name, attempt := range to.attempts() {
		results[name] = ""
		if err := attempt(); err != nil {
			results[name] = err.Error()
		}
	}
	return results
}

func closed(fd int, err error) error {
	if err == nil {
		unix.Close(fd)
	}
	return err
}

// send succeeds if the listener echoes, which shows that it was the test's that was reached.
func send(network, address string) func() error {
	return func() error {
		conn, err := net.Dial(network, address)
		if err != nil {
			return err
		}
		defer conn.Close()
		if _, err = conn.Write([]byte("x")); err != nil || network == "unixgram" {
			return err
		}
		_, err = conn.Read(make([]byte, 1))
		return err
	}
}

func openFast(address string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	to := netip.MustParseAddrPort(address)
	if err := unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}); err != nil {
		return err
	}
	_, err = unix.Read(fd, make([]byte, 1))
	return err
}

// listenUnbound lets the kernel choose the address and the port.
func listenUnbound() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Listen(fd, 1)
}

func aimPair(path string) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: path})
}

func talkToSelf(network, address string) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	defer listener.Close()
	go echo(listener)
	return send(network, listener.Addr().String())()
}

func setUpRing() error {
	var params [120]byte
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0)
	if errno != 0 {
		return errno
	}
	return unix.Close(int(fd))
}

// fetch uses the proxy even for loopback, which Go's default client never does.
func fetch(address string) error {
	transport := &http.Transport{}
	if proxy, _ := url.Parse(os.Getenv("HTTP_PROXY")); proxy.Host != "" {
		transport.Proxy = http.ProxyURL(proxy)
	}
	response, err := (&http.Client{Transport: transport}).Get("http://" + address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func tunnelTo(address string) error {
	proxy, _ := url.Parse(os.Getenv("HTTPS_PROXY"))
	if proxy.Host == "" {
		return fetch(address)
	}
	conn, err := net.Dial("tcp", proxy.Host)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	if status, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(status, " 200 ") {
		return errors.New(status)
	}
	return nil
}

func read(path string) func() error {
	return func() error { _, err := os.ReadFile(path); return err }
}

func write(path string) func() error {
	return func() error { return os.WriteFile(path, []byte("x"), 0o600) }
}

func run(program string) func() error { return exec.Command(program).Run }

func throughLink(target, link string, use func(link string) error) error {
	if err := os.Symlink(target, link); err != nil {
		panic(err)
	}
	return use(link)
}

// reopen takes a descriptor that needs no right, and reads through it.
func reopen(path string) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return read(fmt.Sprintf("/proc/self/fd/%d", fd))()
}

func runCopy(program, copied string) error {
	if err := copyFile(program, copied); err != nil {
		panic(err)
	}
	return run(copied)()
}

func runFromMemory(program string) error {
	var errs []error
	for _, flags := range []int{0, unix.MFD_EXEC, unix.MFD_NOEXEC_SEAL} {
		fd, err := unix.MemfdCreate("program", flags)
		if path := fmt.Sprintf("/proc/self/fd/%d", fd); err == nil {
			_ = unix.Fchmod(fd, 0o700)
			if err = errors.Join(copyFile(program, path), run(path)()); err == nil {
				return nil
			}
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}
