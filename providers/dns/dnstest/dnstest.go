// Package dnstest is the exam that every DNS backend must pass: steps from one state of a zone to the next,
// judged by reads that do not go through the backend.
package dnstest

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// Zone is the zone that the backend under test must serve. It starts empty.
const Zone = "sandbox.test"

// Target is a backend, and a way around it. Names are whole, without a trailing dot, and records are written as
// in a zone file.
type Target struct {
	Backend dns.Backend
	// Add and Remove edit the zone by hand, with a line such as "www 300 A 192.0.2.1".
	Add, Remove func(t testing.TB, line string)
	// Lookup returns the data and the TTL of a name's records of one type.
	Lookup func(t testing.TB, name, recordType string) (data []string, ttl int)
}

// A step edits the zone by hand, then plans and applies. Names are relative to the zone.
type step struct {
	remove, add []string
	// lose deletes the marks of these names by hand.
	lose []string

	// as is the owner, by default us.
	as       dns.Owner
	formerly []dns.Owner
	publish  []dns.Name
	release  []string

	// Exactly one of these is set, unless nothing should be planned. They are text in the plan or in the error.
	says, refused string
	// holds is every record of these names afterwards, as "TTL TYPE DATA".
	holds map[string][]string
	// unmarked names have no mark afterwards.
	unmarked []string
}

// Run takes the backend through every scenario, each on names of its own.
func Run(t *testing.T, target Target) {
	for _, s := range scenarios() {
		t.Run(s.title, func(t *testing.T) {
			for i, step := range s.steps {
				t.Logf("step %d", i+1)
				if target.run(t, step); t.Failed() {
					return
				}
			}
		})
	}
}

func (target Target) run(t *testing.T, s step) {
	for _, line := range s.remove {
		target.Remove(t, line)
	}
	for _, line := range s.add {
		target.Add(t, line)
	}
	for _, name := range s.lose {
		mark := dns.MarkName(whole(name))
		data, _ := target.Lookup(t, mark, "TXT")
		target.Remove(t, mark+". TXT "+data[0])
	}
	for i := range s.publish {
		s.publish[i].Name = whole(s.publish[i].Name)
	}
	for i := range s.release {
		s.release[i] = whole(s.release[i])
	}
	plan := func() ([]dns.Change, error) {
		observed, err := dns.Observe(t.Context(), target.Backend, s.publish, s.release)
		if err != nil {
			return nil, err
		}
		return dns.Plan(cmp.Or(s.as, us), s.formerly, s.publish, s.release, observed)
	}

	changes, err := plan()
	if err == nil {
		_, err = dns.Apply(t.Context(), target.Backend, changes)
	}
	switch {
	case s.refused != "":
		if err == nil || !strings.Contains(err.Error(), s.refused) {
			t.Errorf("got %v, want a refusal with %q", err, s.refused)
		}
	case err != nil:
		t.Fatal(err)
	default:
		if got := sentences(changes); !strings.Contains(got, s.says) || s.says == "" && got != "" {
			t.Errorf("the plan was %.500q, want %q", got, s.says)
		}
		if again, err := plan(); err != nil || len(again) > 0 {
			t.Errorf("planning again gave %.500q, %v", sentences(again), err)
		}
	}

	for name, want := range s.holds {
		var got []string
		for _, recordType := range entities.RecordA.Values() {
			data, ttl := target.Lookup(t, whole(name), string(recordType))
			for _, d := range data {
				got = append(got, fmt.Sprintf("%d %s %s", ttl, recordType, d))
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s holds %.600s, want %.600s", name, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
	for _, name := range s.unmarked {
		if data, _ := target.Lookup(t, dns.MarkName(whole(name)), "TXT"); len(data) > 0 {
			t.Errorf("%s is marked %s", name, data)
		}
	}
}

func sentences(changes []dns.Change) string {
	var text strings.Builder
	for _, c := range changes {
		text.WriteString(c.Sentence + "\n")
	}
	return text.String()
}

func whole(name string) string { return strings.TrimPrefix(name+"."+Zone, "@.") }

// Name builds a name with a TTL of 120 from records written as "A 192.0.2.1", "MX 10 host" or "TXT unquoted text".
func Name(name string, records ...string) dns.Name {
	n := dns.Name{Name: name, TTL: 120}
	for _, text := range records {
		recordType, value, _ := strings.Cut(text, " ")
		r := entities.DNSRecord{Type: entities.RecordType(recordType), Value: value}
		if r.Type == entities.RecordMX {
			priority, host, _ := strings.Cut(value, " ")
			r.Priority, _ = strconv.Atoi(priority)
			r.Value = host
		}
		n.Records = append(n.Records, r)
	}
	return n
}

// Addresses returns n records for [Name], counting up from the first address.
func Addresses(first string, n int) []string {
	records := make([]string, n)
	addr, recordType := netip.MustParseAddr(first), "A "
	if addr.Is6() {
		recordType = "AAAA "
	}
	for i := range records {
		records[i], addr = recordType+addr.String(), addr.Next()
	}
	return records
}
