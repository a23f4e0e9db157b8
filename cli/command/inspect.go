package command

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agentgate-mcp/agentgate/controlplane/secretrules"
	"github.com/agentgate-mcp/agentgate/internal/injection"
	"github.com/agentgate-mcp/agentgate/internal/secrets"
)

const (
	maxInspectBytes     = 64 << 20
	inspectExcerptRunes = 160
)

// inspectReport is what agentctl inspect found. It never holds a secret.
type inspectReport struct {
	// Flagged is set by an injection or a secret.
	Flagged   bool          `json:"flagged"`
	Injection bool          `json:"injection"`
	Source    string        `json:"source"`
	Score     int           `json:"score"`
	Threshold int           `json:"threshold"`
	Flags     []string      `json:"flags"`
	Line      int           `json:"line,omitzero"`
	Excerpt   string        `json:"excerpt,omitzero"`
	Secrets   []foundSecret `json:"secrets"`
}

type foundSecret struct {
	Rule string `json:"rule"`
	Line int    `json:"line"`
}

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect [FILE]",
		Short: "Check a file or standard input for prompt injection and secrets",
		Long: "Scores text for prompt injection and lists the secrets in it, with the built-in rules and no daemon.\n" +
			"Exits 1 if the score reaches the threshold or there is a secret.",
		Args: cobra.MaximumNArgs(1),
	}
	asJSON := jsonFlag(cmd)
	sourceName := cmd.Flags().String("source", injection.ToolResult.String(), "what the text is: tool (a result), resource, prompt or description")
	threshold := cmd.Flags().Int("threshold", injection.DefaultThreshold, "the score at which text is flagged")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		source, ok := injection.ParseSource(*sourceName)
		if !ok {
			return usagef("--source must be tool, resource, prompt or description, not %q", *sourceName)
		}
		if *threshold < 1 {
			return usagef("--threshold must be at least 1")
		}
		text, err := readInspected(cmd, args)
		if err != nil {
			return err
		}
		report, err := inspectText(text, source, *threshold)
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), report)
		} else {
			err = report.print(cmd.OutOrStdout())
		}
		if err == nil && report.Flagged {
			return errCheckFailed
		}
		return err
	}
	return cmd
}

func readInspected(cmd *cobra.Command, args []string) ([]byte, error) {
	input := cmd.InOrStdin()
	if len(args) == 1 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	var text []byte
	done := make(chan error, 1)
	go func() { // a read from a terminal would otherwise outlast Ctrl-C
		var err error
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), maxInspectBytes+1))
		done <- err
	}()
	select {
	case <-cmd.Context().Done():
		return nil, cmd.Context().Err()
	case err := <-done:
		if len(text) > maxInspectBytes {
			return nil, fmt.Errorf("the input is longer than %d MiB", maxInspectBytes>>20)
		}
		return text, err
	}
}

func inspectText(text []byte, source injection.Source, threshold int) (inspectReport, error) {
	detector, err := secrets.New(secretrules.BuiltIn(), nil)
	if err != nil {
		return inspectReport{}, err
	}
	matches := detector.FindEncoded(nil, text)
	result := injection.Score(text, source, nil)
	report := inspectReport{
		Injection: result.Score >= threshold,
		Source:    source.String(), Score: result.Score, Threshold: threshold, Flags: result.Flags,
	}
	report.Flagged = report.Injection || len(matches) > 0
	if result.Score > 0 {
		report.Line = 1 + lineBreaks(text[:result.Start])
		report.Excerpt = maskedExcerpt(text, result, matches)
	}
	line, counted := 1, 0
	for _, match := range matches {
		line, counted = line+lineBreaks(text[counted:match.Start]), match.Start
		report.Secrets = append(report.Secrets, foundSecret{match.Rule, line})
	}
	return report, nil
}

func lineBreaks(text []byte) int { return bytes.Count(text, []byte("\n")) }

// maskedExcerpt uses the matches of the whole text, because a secret that the
// passage cuts in two would no longer be recognised.
func maskedExcerpt(text []byte, passage injection.Result, matches []secrets.Match) string {
	var inside []secrets.Match
	for _, match := range matches {
		match.Start, match.End = max(match.Start, passage.Start)-passage.Start, min(match.End, passage.End)-passage.Start
		if match.Start < match.End {
			inside = append(inside, match)
		}
	}
	masked := secrets.MaskMatches(string(text[passage.Start:passage.End]), inside)
	return fmt.Sprintf("%.*s", inspectExcerptRunes, strings.Join(strings.Fields(masked), " "))
}

func (r inspectReport) print(w io.Writer) error {
	verdict := "not flagged"
	if r.Injection {
		verdict = "flagged"
	}
	t := newTable(w)
	t.row("Injection", fmt.Sprintf("%s (score %d, threshold %d)", verdict, r.Score, r.Threshold))
	if r.Score > 0 {
		t.row("Signals", strings.Join(r.Flags, ", "))
		t.row(fmt.Sprint("Line ", r.Line), r.Excerpt)
	}
	for _, secret := range r.Secrets {
		t.row("Secret", fmt.Sprintf("%s on line %d", secret.Rule, secret.Line))
	}
	if len(r.Secrets) == 0 {
		t.row("Secrets", "none")
	}
	return t.Flush()
}
