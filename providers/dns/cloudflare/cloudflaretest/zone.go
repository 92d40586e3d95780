package cloudflaretest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

// A Zone is one zone of the account.
type Zone struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status string `json:"status"`

	server  *Server
	records []Record
}

// A Record is a record as the API shows it.
type Record struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Type     string `json:"type"`
	Content  string `json:"content"`
	Priority *int   `json:"priority,omitzero"`
	TTL      int    `json:"ttl"`
	Proxied  bool   `json:"proxied"`
	Comment  string `json:"comment,omitzero"`
}

// AddZone adds an empty zone with a status, such as "active" or "pending".
func (s *Server) AddZone(name, status string) *Zone {
	defer s.lock()()
	s.zones = append(s.zones, &Zone{ID: s.newID(), Name: name, Status: status, server: s})
	return s.zones[len(s.zones)-1]
}

// Delete takes the zone out of the account.
func (z *Zone) Delete() {
	defer z.server.lock()()
	z.server.zones = slices.DeleteFunc(z.server.zones, func(other *Zone) bool { return other == z })
}

// Records returns all that the zone stores.
func (z *Zone) Records() []Record {
	defer z.server.lock()()
	return slices.Clone(z.records)
}

// Add stores records as someone would in the dashboard. The text is in zone file syntax, where a name without
// a trailing dot is relative to the zone.
func (z *Zone) Add(t testing.TB, text string) {
	t.Helper()
	defer z.server.lock()()
	for _, r := range z.parse(t, text) {
		if _, failed := z.store(r); failed != nil {
			t.Errorf("adding %s: %s", r.Name, failed.Message)
		}
	}
}

// Remove deletes records by hand. The text is as for Add.
func (z *Zone) Remove(t testing.TB, text string) {
	t.Helper()
	defer z.server.lock()()
	for _, r := range z.parse(t, text) {
		count := len(z.records)
		z.records = slices.DeleteFunc(z.records, func(stored Record) bool {
			return stored.Name == r.Name && stored.Type == r.Type && stored.data() == r.data()
		})
		if len(z.records) == count {
			t.Errorf("there is no record %s %s %s", r.Name, r.Type, r.Content)
		}
	}
}

// Lookup returns, sorted and as in a zone file, the data of one type that is stored for a name, and its TTL.
// It follows wildcards. It follows no CNAME, and shows what is behind the proxy.
func (z *Zone) Lookup(_ testing.TB, name, recordType string) (data []string, ttl int) {
	records := z.Records()
	exists := func(name string) bool {
		return slices.ContainsFunc(records, func(r Record) bool { return r.Name == name || strings.HasSuffix(r.Name, "."+name) })
	}
	name = strings.ToLower(name)
	for above := name; len(above) > len(z.Name) && !exists(above); name = "*." + above {
		_, above, _ = strings.Cut(above, ".")
	}
	for _, r := range records {
		if r.Name == name && r.Type == recordType {
			data, ttl = append(data, r.data()), r.TTL
		}
	}
	slices.Sort(data)
	return data, ttl
}

func (z *Zone) parse(t testing.TB, text string) (records []Record) {
	t.Helper()
	parser := dns.NewZoneParser(strings.NewReader(text), z.Name, "")
	parser.SetDefaultTTL(300)
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		h := rr.Header()
		r := Record{Name: strings.TrimSuffix(h.Name, "."), Type: dns.TypeToString[h.Rrtype], TTL: int(h.Ttl), Content: dataOf(rr)}
		if mx, ok := rr.(*dns.MX); ok {
			r.Content, r.Priority = mx.Mx, new(int(mx.Preference))
		}
		records = append(records, r)
	}
	if err := parser.Err(); err != nil {
		t.Error(err)
	}
	return records
}

// parse reads a record's content as a name server would. Text without quotes is one string.
func (r *Record) parse() (dns.RR, error) {
	content := r.Content
	switch {
	case r.Type == "TXT" && !strings.Contains(content, `"`):
		content = `"` + content + `"`
	case r.Priority != nil:
		content = fmt.Sprint(*r.Priority, " ", content)
	}
	return dns.NewRR(". " + r.Type + " " + content)
}

func (r *Record) data() string {
	rr, err := r.parse()
	if err != nil {
		return err.Error()
	}
	return dataOf(rr)
}

func dataOf(rr dns.RR) string { return strings.TrimPrefix(rr.String(), rr.Header().String()) }
