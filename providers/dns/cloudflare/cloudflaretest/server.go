// Package cloudflaretest is a stand-in for Cloudflare's API, on loopback, built from its documentation.
//
// It models tokens, the lists of zones and records with their pages, and batches under the rules of the Free plan,
// but for its quota of records. It serves no DNS, and shares no code with the backend that it tests.
package cloudflaretest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	// URL is the API's address.
	URL string

	mu        sync.Mutex
	token     string
	zones     []*Zone
	lastID    int
	pageLimit int
	requests  int
	writes    int
	intercept Interceptor
}

// An Interceptor answers requests in the API's place. It calls serve to let the API answer.
type Interceptor func(w http.ResponseWriter, r *http.Request, serve http.Handler)

// Start serves an account with no zones until the test ends.
func Start(t testing.TB) *Server {
	s := &Server{token: rand.Text()}
	mux := http.NewServeMux()
	mux.Handle("GET /client/v4/zones", s.handler(s.listZones))
	mux.Handle("GET /client/v4/zones/{zone}/dns_records", s.handler(s.listRecords))
	mux.Handle("POST /client/v4/zones/{zone}/dns_records/batch", s.handler(s.batch))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests++
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil {
			mux.ServeHTTP(w, r)
		} else {
			intercept(w, r, mux)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/client/v4"
	return s
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// Token returns the one token that is valid.
func (s *Server) Token() string {
	defer s.lock()()
	return s.token
}

// RotateToken revokes the token, and returns the new one.
func (s *Server) RotateToken() string {
	defer s.lock()()
	s.token = rand.Text()
	return s.token
}

// LimitPages makes pages hold no more than n items, whatever is asked for.
func (s *Server) LimitPages(n int) {
	defer s.lock()()
	s.pageLimit = n
}

// Intercept sets or, with nil, removes the interceptor.
func (s *Server) Intercept(f Interceptor) {
	defer s.lock()()
	s.intercept = f
}

// Requests counts all requests since the start.
func (s *Server) Requests() int {
	defer s.lock()()
	return s.requests
}

// Writes counts the batches that were applied.
func (s *Server) Writes() int {
	defer s.lock()()
	return s.writes
}

func (s *Server) newID() string {
	s.lastID++
	return fmt.Sprintf("%032x", s.lastID)
}

type failure struct {
	status  int
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type envelope struct {
	Success bool           `json:"success"`
	Errors  []*failure     `json:"errors"`
	Result  any            `json:"result"`
	Info    map[string]int `json:"result_info,omitzero"`
}

// Fail answers with an error as the API does.
func Fail(w http.ResponseWriter, status, code int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(envelope{Errors: []*failure{{Code: code, Message: message}}})
}

// handler checks the token and finds the zone, if the path names one.
func (s *Server) handler(answer func(*http.Request, *Zone) (envelope, *failure)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer s.lock()()
		w.Header().Set("Content-Type", "application/json")
		var zone *Zone
		if i := slices.IndexFunc(s.zones, func(z *Zone) bool { return z.ID == r.PathValue("zone") }); i >= 0 {
			zone = s.zones[i]
		}
		if r.Header.Get("Authorization") != "Bearer "+s.token || zone == nil && r.PathValue("zone") != "" {
			Fail(w, http.StatusForbidden, 10000, "Authentication error")
			return
		}
		body, failed := answer(r, zone)
		if failed != nil {
			Fail(w, failed.status, failed.Code, failed.Message)
			return
		}
		body.Success, body.Errors = true, []*failure{}
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (s *Server) listZones(r *http.Request, _ *Zone) (envelope, *failure) {
	return page(s, r, 20, 50, slices.DeleteFunc(slices.Clone(s.zones), func(z *Zone) bool { return !matches(r, "name", z.Name) }))
}

// listRecords sorts by type, and within that puts the newest first, which is not the order of writing.
func (s *Server) listRecords(r *http.Request, z *Zone) (envelope, *failure) {
	records := slices.DeleteFunc(slices.Clone(z.records), func(stored Record) bool {
		return !matches(r, "name", stored.Name) || !matches(r, "type", stored.Type)
	})
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(b.ID, a.ID)) })
	return page(s, r, 100, 5000, records)
}

func matches(r *http.Request, filter, value string) bool {
	return r.FormValue(filter) == "" || strings.EqualFold(r.FormValue(filter), value)
}

func page[T any](s *Server, r *http.Request, usualSize, largestSize int, items []T) (envelope, *failure) {
	number, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(r.FormValue("per_page"), strconv.Itoa(usualSize)))
	if number < 1 || size < 5 || size > largestSize {
		return envelope{}, invalid(1004, "page or per_page is out of range")
	}
	size = min(size, cmp.Or(s.pageLimit, size))
	shown := append([]T{}, items[min(len(items), (number-1)*size):min(len(items), number*size)]...)
	return envelope{Result: shown, Info: map[string]int{
		"page": number, "per_page": size, "count": len(shown), "total_count": len(items), "total_pages": (len(items) + size - 1) / size,
	}}, nil
}

func invalid(code int, message string) *failure {
	return &failure{http.StatusBadRequest, code, message}
}
