package dnsserver

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/internal/testenv"
)

const origin = "sandbox.test."

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, opts Options) *Server {
	t.Helper()
	s, err := Start(opts)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// transcript puts a server through edge cases, and returns what it said to each.
func transcript(t *testing.T, s testenv.NameServer) (lines []string) {
	key := dns.Fqdn(s.KeyName)
	say := func(network, about string, msg *dns.Msg) {
		client := dns.Client{Net: network, Timeout: time.Minute, TsigSecret: map[string]string{key: s.KeySecret}}
		answer, _, err := client.Exchange(msg, s.Addr)
		must(t, err)
		var records []string
		for _, rr := range answer.Answer {
			if !answer.Truncated {
				records = append(records, strings.ToLower(rr.String()))
			}
		}
		slices.Sort(records)
		lines = append(lines, fmt.Sprintf("%s: %s aa=%t tc=%t %q", about, dns.RcodeToString[answer.Rcode], answer.Authoritative, answer.Truncated, records))
	}
	ask := func(network string, rrtype uint16, labels ...string) {
		for _, label := range labels {
			msg := new(dns.Msg).SetQuestion(label+"."+origin, rrtype)
			msg.RecursionDesired = false
			say(network, label, msg)
		}
	}
	rr := func(text string) []dns.RR {
		record, err := dns.NewRR("$ORIGIN " + origin + "\n" + text)
		must(t, err)
		return []dns.RR{record}
	}

	s.Add(t, "a A 192.0.2.1\na A 192.0.2.2\n*.w A 192.0.2.3\nx.ent.w TXT x\nalias CNAME a\nlost CNAME absent\nout CNAME example.net.\n*.c CNAME a\nchild NS ns.example.net.\n$GENERATE 1-60 big A 10.0.0.$\n")
	ask("udp", dns.TypeA, "A", "absent", "w", "x.w", "y.x.w", "*.w", "ent.w", "y.ent.w", "alias", "lost", "out", "x.c", "child", "x.child", "big")
	ask("tcp", dns.TypeA, "big")
	ask("udp", dns.TypeTXT, "a", "x.w", "alias")
	ask("udp", dns.TypeCNAME, "alias", "lost")
	say("udp", "another zone", new(dns.Msg).SetQuestion("other.test.", dns.TypeA))

	type edit struct {
		do   func(*dns.Msg, []dns.RR)
		text string
	}
	for i, edits := range [][]edit{
		{{(*dns.Msg).NameUsed, "x.w A 0.0.0.0"}},
		{{(*dns.Msg).NameUsed, "ent.w A 0.0.0.0"}},
		{{(*dns.Msg).NameNotUsed, "a A 0.0.0.0"}},
		{{(*dns.Msg).RRsetUsed, "alias A 0.0.0.0"}},
		{{(*dns.Msg).RRsetNotUsed, "a A 0.0.0.0"}, {(*dns.Msg).RemoveName, "a A 0.0.0.0"}},
		{{(*dns.Msg).Used, "a A 192.0.2.1"}},
		{{(*dns.Msg).Used, "a A 192.0.2.2"}, {(*dns.Msg).Used, "a A 192.0.2.1"}, {(*dns.Msg).Insert, "a 60 A 192.0.2.4"}},
		{{(*dns.Msg).Insert, "a CNAME b"}, {(*dns.Msg).Insert, "alias A 192.0.2.5"}},
		{{(*dns.Msg).Insert, "alias CNAME x.w"}},
		{{(*dns.Msg).Remove, "a A 192.0.2.1"}, {(*dns.Msg).Insert, "other.test. A 192.0.2.1"}},
		{{(*dns.Msg).RemoveName, "@ A 0.0.0.0"}, {(*dns.Msg).RemoveRRset, "x.ent.w TXT x"}},
		{{(*dns.Msg).RemoveRRset, "a A 0.0.0.0"}, {(*dns.Msg).Insert, "a CNAME b"}},
	} {
		msg := new(dns.Msg).SetUpdate(origin)
		for _, e := range edits {
			e.do(msg, rr(e.text))
		}
		say("tcp", fmt.Sprint("update ", i), msg.SetTsig(key, dns.HmacSHA256, 300, time.Now().Unix()))
		ask("udp", dns.TypeA, "a", "alias", "ent.w")
	}
	unsigned := new(dns.Msg).SetUpdate(origin)
	unsigned.Insert(rr("new A 192.0.2.1"))
	say("udp", "unsigned update", unsigned)
	return lines
}

func TestAnswersAsBINDDoes(t *testing.T) {
	want := transcript(t, testenv.StartBIND(t, "sandbox.test"))
	s := start(t, Options{})
	for i, got := range transcript(t, testenv.NameServer{Addr: s.Addr(), Zone: s.Zone(), KeyName: s.KeyName(), KeySecret: s.KeySecret()}) {
		if got != want[i] {
			t.Errorf("line %d\n got %s\nwant %s", i, got, want[i])
		}
	}
}

func TestStatePersists(t *testing.T) {
	opts := Options{Dir: t.TempDir(), Zone: "Example.test."}
	first := start(t, opts)
	must(t, first.Add("a 60 A 192.0.2.1\na 60 A 192.0.2.2\na TXT \"x \\\"y\\\"\""))
	must(t, first.Remove("a A 192.0.2.2"))
	must(t, first.RotateKey())
	for _, err := range []error{first.Add("a CNAME b"), first.Add("a.other.test. A 192.0.2.1"), first.Remove("b A 192.0.2.1")} {
		if err == nil {
			t.Error("an impossible edit was accepted")
		}
	}
	must(t, first.Close())

	second := start(t, opts)
	if got := second.Records("a.example.test"); !slices.Equal(got, first.Records("a.example.test")) || len(got) != 2 || got[0] != "60 A 192.0.2.1" {
		t.Errorf("got %q", got)
	}
	if second.Addr() != first.Addr() || second.KeySecret() != first.KeySecret() {
		t.Error("the port or the key changed")
	}
	must(t, second.Close())

	squatter, err := net.ListenPacket("udp", first.Addr())
	must(t, err)
	defer func() { _ = squatter.Close() }()
	if third := start(t, opts); third.Addr() == first.Addr() || len(testenv.Lookup(t, third.Addr(), "a.example.test", "A")) != 1 {
		t.Errorf("with its port taken, it is not serving at %s", third.Addr())
	}
	if _, err := Start(Options{Dir: opts.Dir}); err == nil {
		t.Error("another zone was started over the saved one")
	}
}
