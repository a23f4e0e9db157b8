package command

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/agentgate-mcp/agentgate/internal/termtext"
)

// jsonFlag gives a reading command its --json flag.
func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print one JSON object a line")
}

// printJSON writes each value on a line. Protobuf messages come out under their
// snake_case field names. Whatever a terminal would obey is written as an escape.
func printJSON[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		line, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(w, termtext.JSON(string(line))); err != nil {
			return err
		}
	}
	return nil
}

// table lines up columns of text that may come from an agent or a server.
type table struct{ *tabwriter.Writer }

// newTable starts a table; Flush prints it.
func newTable(w io.Writer, headings ...string) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

func (t table) row(cells ...string) {
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = termtext.Line(cell)
	}
	fmt.Fprintln(t, strings.Join(safe, "\t"))
}

// fields adds a row for each name whose value is not empty.
func (t table) fields(namesAndValues [][2]string) {
	for _, field := range namesAndValues {
		if field[1] != "" {
			t.row(field[0], field[1])
		}
	}
}
