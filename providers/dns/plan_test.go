package dns_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/dns/dnstest"
)

var (
	us     = dns.Owner{Stack: "prod", Unit: "names", ID: "1f"}
	limits = dns.Limits{Zone: "z.test", DefaultTTL: 300, MinTTL: 30, MaxTTL: 86400}
	name   = dnstest.Name
)

// The seed is fixed, unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

func empty(limits dns.Limits, names ...string) dns.Observed {
	observed := dns.Observed{Limits: limits, Names: map[string]dns.Contents{}}
	for _, n := range names {
		observed.Names[n] = dns.Contents{}
	}
	return observed
}

func TestRefusalsComeTogether(t *testing.T) {
	edited := func(n dns.Name, edit func(*dns.Name)) dns.Name { edit(&n); return n }
	const a = "A 192.0.2.1"
	cases := map[string]dns.Name{
		"not in the zone":         name("notz.test", a),
		"letters, digits":         name("a b.z.test", a),
		"hold ownership marks":    name("_metrostate.a.z.test", a),
		"too long":                name(strings.Repeat("x.", 120)+"z.test", a),
		"was not read":            name("unread.z.test", a),
		"no records":              name("a.z.test"),
		"not an address for an A": name("b.z.test", "A 2001:db8::1"),
		`"SRV" is not one of`:     name("c.z.test", "SRV x"),
		"only record":             name("d.z.test", a, "CNAME x.test"),
		"alias of itself":         name("e.z.test", "CNAME E.z.test."),
		"zone's own name":         name("z.test", "CNAME x.test"),
		"priority 70000":          name("f.z.test", "MX 70000 x.test"),
		"needs some text":         name("g.z.test", "TXT "),
		"from 30 to 86400":        edited(name("h.z.test", a), func(n *dns.Name) { n.TTL = -1 }),
		"has no proxy":            edited(name("i.z.test", a), func(n *dns.Name) { n.Proxied = true }),
		"given twice":             name("J.z.test.", a),
	}
	observed := empty(limits, "z.test")
	for _, label := range "abcdefghij" {
		observed.Names[string(label)+".z.test"] = dns.Contents{}
	}
	changes, err := dns.Plan(us, nil, slices.AppendSeq([]dns.Name{name("j.z.test", a)}, maps.Values(cases)), nil, observed)
	for want := range cases {
		if changes != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want no changes and %q in: %v", want, err)
		}
	}
	if _, err := dns.Plan(dns.Owner{Stack: "prod", Unit: "names"}, nil, nil, nil, observed); err == nil {
		t.Error("an owner with no id was accepted")
	}
}

func TestProxiedTTLIsNotChange(t *testing.T) {
	proxying := limits
	proxying.ProxiedTTL = 1
	observed, desired := empty(proxying, "a.z.test"), []dns.Name{name("a.z.test", "A 192.0.2.1", "TXT x")}
	desired[0].Proxied, desired[0].Visibility = true, entities.Public
	changes, err := dns.Plan(us, nil, desired, nil, observed)
	if err != nil {
		t.Fatal(err)
	}
	observed.Names["a.z.test"] = changes[0].After
	published, _ := observed.Published("A.z.test.")
	want := dns.Publication{Owner: us, Visibility: entities.Public, Records: []dns.Record{
		{DNSRecord: desired[0].Records[0], TTL: 1, Proxied: true}, {DNSRecord: desired[0].Records[1], TTL: 120},
	}}
	if !reflect.DeepEqual(published, want) {
		t.Errorf("published %v", published)
	}
	if changes, err := dns.Plan(us, nil, desired, nil, observed); err != nil || changes != nil {
		t.Errorf("planning again gave %v, %v", changes, err)
	}
	desired[0].Proxied = false
	if changes, _ := dns.Plan(us, nil, desired, nil, observed); len(changes) != 1 || changes[0].Sentence != "update a.z.test: set proxied to false" {
		t.Errorf("turning the proxy off gave %v", changes)
	}
}

// Owners and an administrator take turns at one name. The model tracks who made each set of records.
func TestOwnersShareAName(t *testing.T) {
	const host, hand = "a.z.test", -1
	owners := []dns.Owner{us, {Stack: "prod", Unit: "other", ID: "1f"}, {Stack: "prod", Unit: "names", ID: "2e"}, {Stack: "x unit=names", Unit: "\"\n", ID: "1f"}}
	texts := rapid.SampledFrom([]string{"A 192.0.2.1", "A 192.0.2.2", "AAAA 2001:db8::1", "CNAME x.test", "MX 5 x.test", "TXT a", "TXT b"})
	rapid.Check(t, func(t *rapid.T) {
		observed := empty(limits, host)
		maker, holder := map[entities.RecordType]int{}, hand
		theirs := func(c dns.Contents, owner int) map[dns.Record]bool {
			set := map[dns.Record]bool{}
			for _, r := range c.Records {
				if m, ok := maker[r.Type]; ok && m != owner {
					set[r] = true
				}
			}
			return set
		}
		// turn reports whether the plan was accepted.
		turn := func(t *rapid.T, owner int, desired []dns.Name) bool {
			before := observed.Names[host]
			changes, err := dns.Plan(owners[owner], nil, desired, []string{host}, observed)
			if holder != hand && holder != owner && changes != nil {
				t.Fatalf("changed another's name: %v", changes)
			}
			if err != nil || changes == nil {
				return err == nil
			}
			after := changes[0].After
			if !maps.Equal(theirs(before, owner), theirs(after, owner)) {
				t.Fatalf("touched another's records: %v became %v", before, after)
			}
			if strings.Contains(changes[0].Sentence, "\n") {
				t.Fatalf("%q is not one line", changes[0].Sentence)
			}
			observed.Names[host] = dns.Contents{Records: rapid.Permutation(after.Records).Draw(t, "order"), Marks: after.Marks}
			if again, err := dns.Plan(owners[owner], nil, desired, []string{host}, observed); err != nil || again != nil {
				t.Fatalf("planning again gave %v, %v", again, err)
			}
			maps.DeleteFunc(maker, func(_ entities.RecordType, m int) bool { return m == owner })
			return true
		}
		anyOwner := rapid.IntRange(0, len(owners)-1)
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				owner, n := anyOwner.Draw(t, "owner"), name(host, rapid.SliceOfN(texts, 1, 3).Draw(t, "records")...)
				n.TTL = rapid.SampledFrom([]int{60, 120}).Draw(t, "ttl")
				if !turn(t, owner, []dns.Name{n}) {
					return
				}
				want := map[dns.Record]bool{}
				for _, r := range n.Records {
					holder, maker[r.Type], want[dns.Record{DNSRecord: r, TTL: n.TTL}] = owner, owner, true
				}
				got, _ := observed.Published(host)
				if got.Owner != owners[owner] || len(got.Records) != len(want) || slices.ContainsFunc(got.Records, func(r dns.Record) bool { return !want[r] }) {
					t.Fatalf("published %v, want %v", got, want)
				}
			},
			"release": func(t *rapid.T) {
				owner := anyOwner.Draw(t, "owner")
				if !turn(t, owner, nil) {
					t.Fatal("a release was refused")
				}
				if holder == owner {
					holder = hand
					if left := observed.Names[host]; len(left.Marks) > 0 || len(theirs(left, owner)) != len(left.Records) {
						t.Fatalf("a release left %v", left)
					}
				}
			},
			"by hand": func(t *rapid.T) {
				r, c := name(host, texts.Draw(t, "record")).Records[0], observed.Names[host]
				if m, ok := maker[r.Type]; ok && m == hand {
					c.Records = slices.DeleteFunc(slices.Clone(c.Records), func(old dns.Record) bool { return old.Type == r.Type })
					delete(maker, r.Type)
				} else {
					// Added to an owner's set, it is that owner's drift.
					if c.Records = append(slices.Clip(c.Records), dns.Record{DNSRecord: r, TTL: 999}); !ok {
						maker[r.Type] = hand
					}
				}
				observed.Names[host] = c
			},
		})
	})
}

// laggard accepts every write, and serves it from the given read on.
type laggard struct {
	written     []dns.Change
	reads, from int
	cancel      func()
}

func (*laggard) Limits() dns.Limits { return limits }

func (l *laggard) Write(_ context.Context, changes []dns.Change) (int, error) {
	l.written = changes
	return len(changes), nil
}

func (l *laggard) Read(context.Context, []string, ...entities.RecordType) ([]dns.Contents, error) {
	if l.reads++; l.reads >= l.from {
		return []dns.Contents{l.written[0].After}, nil
	}
	l.cancel()
	return []dns.Contents{{}}, nil
}

func TestApplyConfirms(t *testing.T) {
	changes, err := dns.Plan(us, nil, []dns.Name{name("a.z.test", "A 192.0.2.1")}, nil, empty(limits, "a.z.test"))
	if err != nil {
		t.Fatal(err)
	}
	slow := &laggard{from: 3, cancel: func() {}}
	if _, err := dns.Apply(t.Context(), slow, changes); err != nil || slow.reads != 3 {
		t.Errorf("got %v after %d reads", err, slow.reads)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	done, err := dns.Apply(ctx, &laggard{from: 1000, cancel: cancel}, changes)
	if len(done) != 1 || !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "a.z.test is served without A 192.0.2.1") {
		t.Errorf("got %v, %v", done, err)
	}
}
