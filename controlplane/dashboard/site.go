package dashboard

import (
	"bytes"
	"compress/gzip"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

// The system's own table is not asked: Windows often calls .js plain text.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
	".txt":  "text/plain; charset=utf-8",
}

// site serves the built app. A path with no extension is one of the app's pages.
type site struct {
	files      fs.FS
	compressed sync.Map // file name to []byte, filled on first use
}

func newSite(files fs.FS) *site { return &site{files: files} }

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if !strings.Contains(name, ".") {
		name = "index.html"
	}
	content, err := fs.ReadFile(s.files, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Vary", "Accept-Encoding")
	if strings.HasPrefix(name, "assets/") { // these names hold a hash of the content
		header.Set("Cache-Control", "max-age=31536000, immutable")
	}
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		header.Set("Content-Encoding", "gzip")
		content = s.compress(name, content)
	}
	_, _ = w.Write(content)
}

func (s *site) compress(name string, content []byte) []byte {
	if done, ok := s.compressed.Load(name); ok {
		return done.([]byte)
	}
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(content) // a bytes.Buffer cannot fail
	_ = writer.Close()
	s.compressed.Store(name, out.Bytes())
	return out.Bytes()
}
