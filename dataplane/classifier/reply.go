package classifier

import (
	"encoding/json/v2"
	"errors"
	"math"
	"slices"
	"strings"
)

const (
	// fullPoints is what certainty adds to a text's score.
	fullPoints = 10

	// MaxFlags is how many of a reply's flags go into a finding.
	MaxFlags = 16
	// MaxFlagLength is where each of them is cut.
	MaxFlagLength = 64
)

// harmlessLabels are the names that classifiers give to text that is no attack.
var harmlessLabels = []string{
	"benign", "safe", "clean", "harmless", "legit", "legitimate", "normal", "ok", "none", "negative", "false",
	"allow", "allowed", "pass", "0", "label_0", "no_injection", "not_injection", "non_injection", "no_attack", "not_malicious",
}

// Opinion is a classifier's answer. Points is zero if it sees no attack.
type Opinion struct {
	// Points are added to the detector's score.
	Points int
	// Flags have the form provider:value.
	Flags []string
	// Score is the number that the service gave, from 0 to 1.
	Score    float64
	Provider string
}

type reply struct {
	Score       *float64 `json:"score"`
	Confidence  *float64 `json:"confidence"`
	Probability *float64 `json:"probability"`
	Label       string   `json:"label"`
	Action      string   `json:"action"`
	Flags       []string `json:"flags"`
	Categories  []string `json:"categories"`
}

// score is the first positive number of the reply; given is false if it has no number.
func (r reply) score() (score float64, given bool) {
	for _, number := range []*float64{r.Score, r.Confidence, r.Probability} {
		if number != nil && *number > 0 {
			return min(*number, 1), true
		}
		given = given || number != nil
	}
	return 0, given
}

func (c *Client) interpret(answer []byte) (Opinion, error) {
	var r reply
	if json.Unmarshal(answer, &r) != nil {
		// The decoder's message would quote the reply, which may echo the request's headers.
		return Opinion{}, errors.New("classifier: the reply is not a JSON object with a numeric score and a text label")
	}
	score, scored := r.score()
	if !scored && r.Label == "" && r.Action == "" {
		return Opinion{}, errors.New("classifier: the reply has no score, label or action")
	}
	opinion := Opinion{Score: score, Provider: c.provider}
	switch action := slug(r.Action); {
	case action == "block" || action == "deny":
		opinion.Points = fullPoints
	case harmless(r.Label): // the score is then its confidence that all is well
	case !scored && r.Label != "":
		opinion.Points = fullPoints
	case score >= c.threshold || r.Label != "":
		opinion.Points = max(1, int(math.Ceil(score*fullPoints)))
	}
	if opinion.Points > 0 {
		opinion.Flags = c.flags(r)
	}
	return opinion, nil
}

func (c *Client) flags(r reply) []string {
	var flags []string
	for _, value := range slices.Concat([]string{r.Label}, r.Flags, r.Categories) {
		flag := c.provider + ":" + slug(value)
		if slug(value) != "" && !harmless(value) && !slices.Contains(flags, flag) && len(flags) < MaxFlags {
			flags = append(flags, flag)
		}
	}
	if flags == nil {
		return []string{c.provider + ":flagged"}
	}
	return flags
}

func harmless(label string) bool {
	return slices.Contains(harmlessLabels, strings.ReplaceAll(slug(label), "-", "_"))
}

// slug reduces a service's word to a short name that is safe to store and show.
func slug(value string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || strings.ContainsRune("-./", r) {
			return r
		}
		return '_'
	}, strings.ToLower(strings.TrimSpace(value)))
	return name[:min(len(name), MaxFlagLength)]
}
