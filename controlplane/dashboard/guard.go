package dashboard

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"connectrpc.com/connect/v2"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guarded keeps other sites out. Host stops DNS rebinding; its port is not
// checked, because SSH may forward from any. Origin stops pages that are served
// elsewhere, other ports of this machine included.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		switch origin := r.Header.Get("Origin"); {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			refuse(w, http.StatusForbidden, connect.CodePermissionDenied, "the Host header must be localhost or a loopback address")
		case origin != "" && origin != "http://"+r.Host:
			refuse(w, http.StatusForbidden, connect.CodePermissionDenied, "requests from another Origin are refused")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// limited refuses a large body unread where its length is declared, and cuts it off otherwise.
func limited(next http.Handler, limit int64) http.Handler {
	next = http.MaxBytesHandler(next, limit)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > limit {
			refuse(w, http.StatusRequestEntityTooLarge, connect.CodeResourceExhausted, fmt.Sprintf("the request is larger than %d bytes", limit))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refuse answers in the form of a Connect error, which every client here can read.
func refuse(w http.ResponseWriter, status int, code connect.Code, message string) {
	answer(w, status, map[string]string{"code": code.String(), "message": message})
}

func answer(w http.ResponseWriter, status int, body map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true))
}
