// Package supervisor keeps one proxy running for as long as there are saved routes.
package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/login"
	"github.com/agentgate-mcp/agentgate/internal/routes"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

const (
	pollInterval = 250 * time.Millisecond
	// The pause before a restart doubles up to the longest, and starts over once a proxy has lasted that long.
	firstPause   = 50 * time.Millisecond
	longestPause = 5 * time.Second
)

// Supervisor runs the proxy, and describes it. Its exported fields must be set.
type Supervisor struct {
	Home     home.Dir
	Settings routes.Address
	// Environment is added to the little that the proxy inherits.
	Environment []string
	// Mask hides secrets in what is logged and shown.
	Mask    func(string) string
	Changed func()

	mu        sync.Mutex
	saved     routes.File // the last good version
	fileError error
	stamp     string // of the files, when they were read
	pid       int
	listen    string
	restarts  uint32
	problem   string // why no proxy runs
}

// Run returns once ctx has ended and the proxy has gone.
func (s *Supervisor) Run(ctx context.Context) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	// await ends with ctx, with the event, or when the proxy is wanted elsewhere.
	await := func(address routes.Address, event <-chan struct{}) {
		for s.wanted() == address {
			select {
			case <-ctx.Done():
				return
			case <-event:
				return
			case <-ticker.C:
			}
		}
	}
	for pause := firstPause; ctx.Err() == nil; {
		address, began := s.wanted(), time.Now()
		if address == (routes.Address{}) {
			s.update(func() { s.problem = "" })
			await(address, nil)
			continue
		}
		proxy := s.start(address)
		await(address, proxy.exited)
		failure := proxy.stop()
		s.ended(failure)
		if failure == nil || time.Since(began) > longestPause {
			pause = firstPause
		}
		if failure != nil {
			rest, cancel := context.WithTimeout(ctx, pause)
			await(address, rest.Done())
			cancel()
			pause = min(2*pause, longestPause)
		}
	}
}

func (s *Supervisor) update(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	s.Changed()
}

func (s *Supervisor) listening(pid int, listen string) {
	slog.Info("the proxy listens", "pid", pid, "address", listen)
	s.update(func() { s.pid, s.listen, s.problem = pid, listen, "" })
}

func (s *Supervisor) ended(failure error) {
	s.update(func() {
		problem := ""
		if failure != nil {
			if problem = s.Mask(failure.Error()); problem != s.problem {
				slog.Error("the proxy is down", "cause", problem)
			}
			if s.pid != 0 {
				s.restarts++
			}
		}
		s.pid, s.listen, s.problem = 0, "", problem
	})
}

// wanted is where the proxy should be, or zero if it should not run.
func (s *Supervisor) wanted() routes.Address {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reload()
	if len(s.saved.Routes) == 0 {
		return routes.Address{}
	}
	return s.saved.Address(s.Settings)
}

func (s *Supervisor) reload() {
	stamp := stampOf(s.Home.Routes()) + stampOf(s.Home.Logins())
	if stamp == s.stamp {
		return
	}
	saved, err := routes.Saved(s.Home)
	if s.stamp, s.fileError = stamp, err; err == nil {
		s.saved = *saved
	}
	s.Changed()
}

func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "absent"
	}
	return fmt.Sprintln(info.ModTime().UnixNano(), info.Size(), info.Mode())
}

// Status describes the proxy, which is nil while no route is saved, and what needs a person.
func (s *Supervisor) Status() (*pb.Proxy, []*pb.Alert) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reload()
	var alerts []*pb.Alert
	alert := func(id, fix, format string, args ...any) {
		alerts = append(alerts, &pb.Alert{Id: s.Mask(id), Kind: "proxy", Fix: s.Mask(fix), Message: s.Mask(fmt.Sprintf(format, args...))})
	}
	if s.fileError != nil {
		alert("proxy-routes", "", "The saved routes stay as they were, because %v", s.fileError)
	}
	if len(s.saved.Routes) == 0 {
		return nil, alerts
	}
	proxy := &pb.Proxy{State: pb.ProxyStarting, Pid: int32(s.pid), Listen: s.listen, Restarts: s.restarts, Path: s.saved.Address(s.Settings).Path, Problem: s.problem}
	if s.pid != 0 {
		proxy.State = pb.ProxyRunning
	} else if s.problem != "" {
		proxy.State = pb.ProxyFailed
		alert("proxy-down", "", "Remote servers cannot be reached, because their proxy is down: %s", s.problem)
	}
	for _, id := range s.saved.IDs() {
		route := s.saved.Routes[id]
		if route.Secret == "" {
			alert("secret-"+id, "agentctl routes remove "+id, "The saved route %s has no secret, so it is not served. Remove it, and save it with agentctl routes add", id)
		}
		kept, err := login.For(s.Home, route.URL).Read()
		if err != nil {
			alert("login-"+id, "", "The login of %s cannot be read: %v", id, err)
		} else if kept.Needed {
			alert("login-"+id, "agentctl login "+id, "%s needs a login", id)
		}
		proxy.Routes = append(proxy.Routes, &pb.SavedRoute{
			Id: s.Mask(id), Server: s.Mask(route.Name), Agent: s.Mask(route.Agent), Origin: s.Mask(route.Origin()), Login: kept.State(),
		})
	}
	return proxy, alerts
}
