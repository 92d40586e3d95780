package testenv

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
)

// patience is how long a server on a busy machine may take.
const patience = time.Minute

// Lookup returns the data of the records of one type, such as "A", that a server gives for a name. They are sorted
// and written as in a zone file: 192.0.2.1, host.example. or "text". A CNAME is not followed. Any answer but
// records or their absence fails the test.
func Lookup(t testing.TB, server, name, recordType string) []string {
	t.Helper()
	var data []string
	for _, rr := range query(t, server, name, recordType) {
		data = append(data, strings.TrimPrefix(rr.String(), rr.Header().String()))
	}
	slices.Sort(data)
	return data
}

// LookupTTL returns the TTL of the records that Lookup returns, or 0 if there are none.
func LookupTTL(t testing.TB, server, name, recordType string) int {
	t.Helper()
	if records := query(t, server, name, recordType); len(records) > 0 {
		return int(records[0].Header().Ttl)
	}
	return 0
}

func query(t testing.TB, server, name, recordType string) []dns.RR {
	t.Helper()
	name, rrtype := dns.Fqdn(name), dns.StringToType[recordType]
	msg := new(dns.Msg).SetQuestion(name, rrtype)
	msg.RecursionDesired = false
	answer, _, err := (&dns.Client{Net: "tcp", Timeout: patience}).Exchange(msg, server)
	if err != nil {
		t.Fatalf("looking up %s %s: %v", name, recordType, err)
	}
	if !answer.Authoritative || answer.Truncated || answer.Rcode != dns.RcodeSuccess && answer.Rcode != dns.RcodeNameError {
		t.Fatalf("looking up %s %s gave no whole and authoritative answer:\n%s", name, recordType, answer)
	}
	return slices.DeleteFunc(answer.Answer, func(rr dns.RR) bool {
		return rr.Header().Rrtype != rrtype || !strings.EqualFold(rr.Header().Name, name)
	})
}

// Add stores records as an administrator would by hand. The text is in zone file syntax, where a name without
// a trailing dot is relative to the zone.
func (s NameServer) Add(t testing.TB, text string) {
	t.Helper()
	s.edit(t, text, (*dns.Msg).Insert)
}

// Remove deletes records by hand. The text is as for Add.
func (s NameServer) Remove(t testing.TB, text string) {
	t.Helper()
	s.edit(t, text, (*dns.Msg).Remove)
}

func (s NameServer) edit(t testing.TB, text string, operation func(*dns.Msg, []dns.RR)) {
	t.Helper()
	msg := new(dns.Msg).SetUpdate(dns.Fqdn(s.Zone))
	parser := dns.NewZoneParser(strings.NewReader(text), s.Zone, "")
	parser.SetDefaultTTL(300)
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		operation(msg, []dns.RR{rr})
	}
	if err := parser.Err(); err != nil {
		t.Fatal(err)
	}
	if err := s.send(msg); err != nil {
		t.Fatalf("editing the zone with %.200q: %v", text, err)
	}
}

func (s NameServer) send(update *dns.Msg) error {
	key := dns.Fqdn(s.KeyName)
	update.Compress = true
	update.SetTsig(key, dns.HmacSHA256, 300, time.Now().Unix())
	client := dns.Client{Net: "tcp", Timeout: patience, TsigSecret: map[string]string{key: s.KeySecret}}
	answer, _, err := client.Exchange(update, s.Addr)
	if err == nil && answer.Rcode != dns.RcodeSuccess {
		return fmt.Errorf("the server answered %s", dns.RcodeToString[answer.Rcode])
	}
	return err
}
