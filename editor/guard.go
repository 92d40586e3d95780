package editor

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
	"connect-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// A guard keeps out other sites and other users. The app's own files hold nothing of the project, and need no token.
type guard struct {
	hosts         []string
	token, ticket string
	redeemed      atomic.Bool
}

func newGuard(port int) *guard {
	hosts := []string{fmt.Sprintf("127.0.0.1:%d", port), fmt.Sprintf("localhost:%d", port)}
	return &guard{hosts: hosts, token: rand.Text(), ticket: rand.Text()}
}

func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !slices.Contains(g.hosts, r.Host): // A site can point its own name at loopback.
			http.Error(w, "the editor answers only as "+g.hosts[0], http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "the editor answers only its own pages", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func bears(r *http.Request, token string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 1
}

func unauthorized(w http.ResponseWriter) {
	http.Error(w, "open the link that `metrostate edit` printed", http.StatusUnauthorized)
}

func (g *guard) authorize(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if bears(r, g.token) {
			next.ServeHTTP(w, r)
		} else {
			unauthorized(w)
		}
	})
}

// redeem gives the token for the ticket, once.
func (g *guard) redeem(w http.ResponseWriter, r *http.Request) {
	if bears(r, g.ticket) && !g.redeemed.Swap(true) {
		_, _ = io.WriteString(w, g.token)
	} else {
		unauthorized(w)
	}
}
