// Command train makes the weights of the injection detector's wording model. See README.md.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentgate-mcp/agentgate/internal/injection"
)

func main() {
	out := flag.String("o", "internal/injection/wording.bin", "the file to write")
	flag.Parse()
	if err := run(flag.Args(), *out); err != nil {
		log.Fatal(err)
	}
}

func run(folders []string, out string) error {
	var examples []example
	for _, folder := range folders {
		paths, _ := filepath.Glob(filepath.Join(folder, "*.txt"))
		if len(paths) == 0 {
			return fmt.Errorf("no examples in %s", folder)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			examples = append(examples, parse(filepath.Base(path), string(content))...)
		}
	}
	if len(examples) == 0 {
		return errors.New("name the folders of examples")
	}
	return os.WriteFile(out, fit(examples).tables(), 0o644)
}

// parse reads one example from each line. The name of their file tells what they are.
func parse(name, content string) (examples []example) {
	for line := range strings.Lines(content) {
		if windows := injection.Windows([]byte(strings.ReplaceAll(line, "¶", "\n"))); len(windows) > 0 {
			examples = append(examples, example{
				windows: windows, attack: !strings.Contains(name, "ordinary"), description: strings.Contains(name, "descriptions"),
			})
		}
	}
	return examples
}
