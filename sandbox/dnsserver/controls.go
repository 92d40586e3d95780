package dnsserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

// Records returns what is stored at a fully qualified name, sorted, each as "TTL TYPE DATA",
// such as "300 A 192.0.2.1". Wildcards and CNAMEs are not followed.
func (s *Server) Records(name string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var out []string
	for _, rr := range s.zone.get(dns.CanonicalName(name), dns.TypeANY) {
		h := rr.Header()
		out = append(out, fmt.Sprintf("%d %s %s", h.Ttl, dns.Type(h.Rrtype), strings.TrimPrefix(rr.String(), h.String())))
	}
	return out
}

// Names returns every name below the zone's own that holds a record, sorted, without trailing dots.
func (s *Server) Names() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var out []string
	for _, name := range slices.Sorted(maps.Keys(s.zone.nodes)) {
		if name != s.zone.origin {
			out = append(out, strings.TrimSuffix(name, "."))
		}
	}
	return out
}

// Add stores records as an administrator would by hand. The text is in zone file syntax, where
// a name without a trailing dot is relative to the zone: "www 300 A 192.0.2.1".
func (s *Server) Add(text string) error {
	return s.edit(text, s.zone.add, "a CNAME cannot share its name")
}

// Remove deletes records by hand. The text is as for Add, and TTLs are ignored.
func (s *Server) Remove(text string) error {
	return s.edit(text, s.zone.remove, "there is no such record")
}

func (s *Server) edit(text string, apply func(dns.RR) bool, objection string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	records, err := s.zone.parse(text)
	if err != nil {
		return err
	}
	for _, rr := range records {
		if !apply(rr) {
			return fmt.Errorf("%s: %s", rr, objection)
		}
	}
	s.zone.advanceSerial()
	return s.save()
}

// Writes counts the update messages applied since the start. Edits by hand do not count.
func (s *Server) Writes() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.writes
}

// RefuseReads sets whether queries are answered with REFUSED.
func (s *Server) RefuseReads(refuse bool) { s.set(&s.refuseReads, refuse) }

// RefuseWrites sets whether updates are answered with REFUSED.
func (s *Server) RefuseWrites(refuse bool) { s.set(&s.refuseWrites, refuse) }

// Silence sets whether requests are dropped unanswered. Connections are still accepted.
func (s *Server) Silence(silent bool) { s.set(&s.silent, silent) }

func (s *Server) set(flag *bool, value bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*flag = value
}

// RotateKey revokes the key's secret. KeySecret returns the new one.
func (s *Server) RotateKey() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secret = newSecret()
	return s.save()
}

// Requests counts the messages that the server has got.
func (s *Server) Requests() int { return int(s.requests.Load()) }
