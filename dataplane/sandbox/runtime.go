package sandbox

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// headBytes is as much of a #! line, or of a virtual environment's settings, as is read.
const headBytes = 1024

// defaultPath is searched when the server has no PATH.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// runtimeNeeds is what a command needs from the disk in order to run at all.
type runtimeNeeds struct {
	site
	// programs are the command and its interpreters, free of links.
	programs []string
	// files must be readable. So must settings, which are looked for under ~.
	files, settings []string
	// listed are folders whose names, and nothing else, must be readable.
	listed []string
}

func findRuntime(at site, path string, operands []string) *runtimeNeeds {
	r := &runtimeNeeds{site: at}
	r.addCommand(path)
	for i, operand := range operands {
		if file := at.absolute(operand); (isSource(file) || i == 0 && isInterpreter(path)) && isFile(file) {
			r.addScript(resolve(file))
		}
	}
	// Launchers, shell wrappers and version managers look these up later.
	for _, name := range []string{"node", "python3"} {
		if found := at.lookPath(name); found != "" {
			r.addInstallation(found)
		}
	}
	for _, name := range []string{"NODE_PATH", "NODE_EXTRA_CA_CERTS", "PYTHONPATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "UV_PYTHON_INSTALL_DIR"} {
		for _, entry := range filepath.SplitList(at.env.get(name)) {
			if filepath.IsAbs(entry) {
				r.read(entry)
			}
		}
	}
	return r
}

func (at site) lookPath(name string) string {
	places := filepath.SplitList(cmp.Or(at.env.get("PATH"), defaultPath))
	if strings.Contains(name, separator) {
		places = []string{""}
	}
	for _, dir := range places {
		if path, err := exec.LookPath(at.absolute(filepath.Join(dir, name))); err == nil {
			return path
		}
	}
	return ""
}

func isSource(file string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".sh", ".jar"}, filepath.Ext(file))
}

func isInterpreter(program string) bool {
	name := strings.TrimRight(filepath.Base(program), "0123456789.")
	return slices.Contains([]string{"node", "bun", "python", "ruby", "perl", "sh", "bash"}, name)
}

func (r *runtimeNeeds) read(elements ...string) {
	if path := filepath.Join(elements...); !slices.Contains(r.files, path) {
		r.files = append(r.files, path)
	}
}

// addBins adds the programs of --allow-bin. A folder stands for all beneath it.
func (r *runtimeNeeds) addBins(names []string) error {
	for _, name := range names {
		if path := r.absolute(name); strings.Contains(name, separator) && isFolder(path) {
			r.programs = append(r.programs, resolve(path))
		} else if path = r.lookPath(name); path != "" {
			r.addCommand(path)
		} else {
			return fmt.Errorf("--allow-bin %q is not a program in PATH=%s; correct the name, or give its full path", name, r.env.get("PATH"))
		}
	}
	return nil
}

// addCommand adds a program that the user named, with its package if it is a script.
func (r *runtimeNeeds) addCommand(path string) {
	r.addProgram(path)
	if target := resolve(path); strings.HasPrefix(head(target), "#!") {
		r.addScript(target)
	}
}

// addProgram adds a program and the chain of interpreters that runs it.
func (r *runtimeNeeds) addProgram(path string) {
	target := resolve(path)
	if path == "" || slices.Contains(r.programs, target) {
		return
	}
	r.programs = append(r.programs, target)
	r.addInstallation(path)
	if name := filepath.Base(path); name == "uvx" || name == "uv" {
		r.addProgram(r.lookPath(filepath.Join(filepath.Dir(target), "uv")))
		r.settings = append(r.settings, r.absolute("~/.local/share/uv/python"))
	}
	line, isScript := strings.CutPrefix(head(target), "#!")
	line, _, _ = strings.Cut(line, "\n")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 {
		return
	}
	r.addProgram(r.lookPath(words[0]))
	if filepath.Base(words[0]) != "env" {
		return
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "=/") {
			r.addProgram(r.lookPath(word))
			return
		}
	}
}

func head(path string) string {
	if !isFile(path) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, headBytes))
	return string(content)
}

// addInstallation adds what was installed with a program: beside the name that
// it is called by, which may be a virtual environment, and beside the file itself.
func (r *runtimeNeeds) addInstallation(path string) {
	target := resolve(path)
	if strings.HasPrefix(filepath.Base(path), "python") {
		// This is where pip installs with --user.
		r.settings = append(r.settings, r.absolute("~/.local/lib"), r.absolute("~/Library/Python"))
	}
	r.read(target)
	if dir := filepath.Dir(path); filepath.Base(dir) == "shims" || filepath.Base(target) == "volta-shim" {
		// pyenv, asdf, mise, nodenv, rbenv and Volta keep their versions beside their shims.
		r.settings = append(r.settings, filepath.Dir(dir), r.absolute("~/.tool-versions"), r.absolute("~/.config/mise"))
	}
	r.addPrefix(filepath.Dir(path))
	r.addPrefix(filepath.Dir(target))
}

// addPrefix adds the installation that a bin folder belongs to.
func (r *runtimeNeeds) addPrefix(bin string) {
	prefix := filepath.Dir(bin)
	// The user's home and ~/.local look like installations, but hold personal data.
	if filepath.Base(bin) != "bin" || bin == "/usr/bin" || slices.Contains(r.files, bin) || !exists(prefix, "lib") ||
		within(resolve(r.userHome), resolve(prefix)) || filepath.Base(prefix) == ".local" {
		return
	}
	for _, part := range []string{"bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"} {
		r.read(prefix, part)
	}
	for line := range strings.Lines(head(filepath.Join(prefix, "pyvenv.cfg"))) {
		if base, ok := strings.CutPrefix(strings.TrimSpace(line), "home = "); ok && exists(base, "python3") {
			r.addPrefix(resolve(base))
		}
	}
}

// addScript adds a script and the code that it can import.
func (r *runtimeNeeds) addScript(script string) {
	r.read(script)
	packaged := false
	for dir := range upward(filepath.Dir(script)) {
		if exists(dir, "node_modules") {
			r.read(dir, "node_modules")
		}
		if !packaged && !within(resolve(r.userHome), dir) && (exists(dir, "package.json") || exists(dir, "pyproject.toml")) {
			packaged = true
			r.read(dir)
		}
	}
	if !packaged && isSource(script) {
		r.addLooseModules(script)
	}
}

// addLooseModules adds the source beside a script that is in no package. Its
// folder may be Downloads or the user's home, so the rest stays closed.
func (r *runtimeNeeds) addLooseModules(script string) {
	dir := filepath.Dir(script)
	if within(resolve(r.userHome), dir) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[:min(len(entries), maxSplitEntries)] {
		isModule := entry.Type().IsRegular() && filepath.Ext(entry.Name()) == filepath.Ext(script)
		if isModule || entry.IsDir() && exists(dir, entry.Name(), "__init__.py") {
			r.files = append(r.files, filepath.Join(dir, entry.Name()))
		}
	}
	if filepath.Ext(script) == ".py" {
		// Python lists a folder to import from it.
		r.listed = append(r.listed, dir)
	}
}

// withLoaders returns the programs and the dynamic loaders that the kernel runs for them.
func (r *runtimeNeeds) withLoaders() []string {
	all := slices.Clone(r.programs)
	for _, program := range r.programs {
		if isFolder(program) {
			program = "/bin/sh" // It stands for whatever is built for this system.
		}
		if path := loader(program); path != "" && !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all
}

func loader(program string) string {
	file, err := elf.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), headBytes))
			if path := resolve(strings.TrimRight(string(name), "\x00")); isFile(path) {
				return path
			}
		}
	}
	return ""
}
