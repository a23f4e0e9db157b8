// Package web holds the built Control Center. Run `npm run build` here to renew it.
package web

import (
	"embed"
	"io/fs"
)

//go:embed dist
var built embed.FS

// Files returns the site, with index.html at its top.
func Files() fs.FS {
	site, _ := fs.Sub(built, "dist") // fails only for an invalid name
	return site
}
