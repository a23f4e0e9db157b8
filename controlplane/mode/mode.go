// Package mode holds the daemon's switch: enforce, observe or lockdown.
package mode

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentgate-mcp/agentgate/controlplane/audit"
	"github.com/agentgate-mcp/agentgate/controlplane/statefile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	pb "github.com/agentgate-mcp/agentgate/proto/agentgate/v1"
)

// Position is where the switch stands.
type Position struct {
	Mode string `json:"mode"`
	// Until, if set, is when it goes back to enforce.
	Until time.Time `json:"until"`
}

// Switch keeps its position across restarts, and records every move.
type Switch struct {
	path     string
	log      *audit.Log
	changed  func()
	position atomic.Pointer[Position]

	mu    sync.Mutex // orders moves
	timer *time.Timer
}

// Open reads a home's switch. changed is called after each move.
func Open(dir home.Dir, log *audit.Log, changed func()) (*Switch, error) {
	s := &Switch{path: dir.Join("mode.json"), log: log, changed: changed}
	position, err := statefile.Load[Position](s.path)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.take(&position)
	return s, nil
}

// Position returns where the switch stands now. It reads the wall clock, since
// timers stand still while a laptop sleeps.
func (s *Switch) Position() Position {
	position := *s.position.Load()
	if position.Mode == "" || !position.Until.IsZero() && time.Now().After(position.Until) {
		return Position{Mode: pb.ModeEnforce}
	}
	return position
}

// Set moves the switch, for a time if lasts is not zero.
func (s *Switch) Set(mode string, lasts time.Duration, by audit.Actor) error {
	position := &Position{Mode: mode}
	reason := "The mode was set to " + mode
	if lasts > 0 {
		position.Until = time.Now().Add(lasts).Round(0)
		reason += " for " + lasts.String()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.move(position, reason+".", by)
}

// Close stops the timer of a timed position, which the next Open takes up.
func (s *Switch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
}

func (s *Switch) move(position *Position, reason string, by audit.Actor) error {
	record := &pb.Record{Kind: pb.KindMode, Status: position.Mode, Reason: reason, Actor: by.Name, Via: by.Via}
	if err := s.log.Append(audit.Synced, record); err != nil {
		return fmt.Errorf("the mode is unchanged, because the change cannot be recorded: %w", err)
	}
	s.take(position)
	s.changed()
	if err := statefile.Save(s.path, position); err != nil {
		return fmt.Errorf("the mode is set, but will not survive a restart: %w", err)
	}
	return nil
}

func (s *Switch) take(position *Position) {
	s.position.Store(position)
	if s.timer != nil {
		s.timer.Stop()
	}
	if position.Until.IsZero() {
		return
	}
	s.timer = time.AfterFunc(time.Until(position.Until), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.position.Load() != position {
			return
		}
		if err := s.move(&Position{Mode: pb.ModeEnforce}, "The time for which enforcement was disabled has passed.", audit.Actor{}); err != nil {
			slog.Error("cannot end a timed disable", "cause", err)
			s.changed()
		}
	})
}
