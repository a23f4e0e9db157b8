package gate

import (
	"slices"

	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

// A masker remembers the last few texts that held no secret, because a record and its
// verdict repeat the same names and paths many times. It is for one goroutine at a time.
type masker struct {
	detector *secrets.Detector
	clean    [16]string
	next     int
}

func (m *masker) mask(text string) string {
	if text == "" || slices.Contains(m.clean[:], text) {
		return text
	}
	masked := m.detector.Mask(text)
	if masked == text && len(text) <= MaxNameBytes {
		m.clean[m.next], m.next = text, (m.next+1)%len(m.clean)
	}
	return masked
}
