package rfc2136

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	wire "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/dns/dnstest"
	"github.com/metrostate-io/metrostate/sandbox/dnsserver"
)

const zone = dnstest.Zone

var owner = dns.Owner{Stack: "prod", Unit: "names", ID: "1f"}

func startSandbox(t testing.TB) (*dnsserver.Server, testenv.NameServer) {
	s, err := dnsserver.Start(dnsserver.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s, testenv.NameServer{Addr: s.Addr(), Zone: s.Zone(), KeyName: s.KeyName(), KeySecret: s.KeySecret()}
}

func onEachServer(t *testing.T, test func(*testing.T, testenv.NameServer)) {
	t.Run("sandbox", func(t *testing.T) { _, s := startSandbox(t); test(t, s) })
	t.Run("BIND", func(t *testing.T) { test(t, testenv.StartBIND(t, zone)) })
	t.Run("Knot", func(t *testing.T) { test(t, testenv.StartKnot(t, zone)) })
}

func provider(s testenv.NameServer) entities.DNSProvider {
	settings := entities.DNSSettings{Server: s.Addr, KeyName: s.KeyName, KeySecret: entities.Secret(s.KeySecret)}
	return entities.DNSProvider{Domain: s.Zone, ImplRef: entities.DNSImplementation{Package: entities.RFC2136, Data: settings}}
}

func open(t testing.TB, s testenv.NameServer) dns.Backend {
	t.Helper()
	b, err := New(provider(s))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func name(label string, records ...string) dns.Name { return dnstest.Name(label+"."+zone, records...) }

func plan(ctx context.Context, b dns.Backend, as dns.Owner, desired []dns.Name, release ...string) ([]dns.Change, error) {
	observed, err := dns.Observe(ctx, b, desired, release)
	if err != nil {
		return nil, err
	}
	return dns.Plan(as, nil, desired, release, observed)
}

func publish(ctx context.Context, b dns.Backend, desired ...dns.Name) error {
	changes, err := plan(ctx, b, owner, desired)
	if err == nil {
		_, err = dns.Apply(ctx, b, changes)
	}
	return err
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	onEachServer(t, func(t *testing.T, s testenv.NameServer) {
		dnstest.Run(t, dnstest.Target{
			Backend: open(t, s), Add: s.Add, Remove: s.Remove,
			Lookup: func(t testing.TB, name, recordType string) ([]string, int) {
				return testenv.Lookup(t, s.Addr, name, recordType), testenv.LookupTTL(t, s.Addr, name, recordType)
			},
		})
	})
}

func TestRaces(t *testing.T) {
	onEachServer(t, func(t *testing.T, s testenv.NameServer) {
		b, ctx := open(t, s), t.Context()
		changes, err := plan(ctx, b, owner, []dns.Name{name("a", "A 192.0.2.1"), name("b", "A 192.0.2.1"), name("c", "A 192.0.2.1")})
		must(t, err)
		s.Add(t, "b AAAA 2001:db8::1")
		done, err := dns.Apply(ctx, b, changes)
		if conflict := new(dns.ConflictError); !errors.As(err, &conflict) || conflict.Name != "b."+zone || !slices.Equal(done, []string{"a." + zone}) {
			t.Errorf("got %v, %v; want a done, and a conflict at b", done, err)
		}
		if got := testenv.Lookup(t, s.Addr, "b."+zone, "A"); got != nil {
			t.Errorf("b was written: %v", got)
		}

		// The name changes hands between our plan to remove it and the removal.
		stale, err := plan(ctx, b, owner, nil, "a."+zone)
		must(t, err)
		_, err = dns.Apply(ctx, b, stale)
		must(t, err)
		theirs, err := plan(ctx, b, dns.Owner{Stack: "staging", Unit: "names", ID: "2e"}, []dns.Name{name("a", "A 192.0.2.2")})
		must(t, err)
		_, err = dns.Apply(ctx, b, theirs)
		must(t, err)
		_, err = dns.Apply(ctx, b, stale)
		wantError(t, err, "changed by someone else")
		if got := testenv.Lookup(t, s.Addr, "a."+zone, "A"); !slices.Equal(got, []string{"192.0.2.2"}) {
			t.Errorf("their record became %v", got)
		}
	})
}

func TestWrongSettings(t *testing.T) {
	onEachServer(t, func(t *testing.T, s testenv.NameServer) {
		s.Add(t, "child NS ns.example.net.")
		for _, tc := range []struct {
			edit       func(*entities.DNSProvider)
			name, want string
		}{
			{func(p *entities.DNSProvider) { p.ImplRef.Data.KeyName = "other" }, "a." + zone, "BADKEY"},
			{func(p *entities.DNSProvider) { p.ImplRef.Data.KeyAlgorithm = entities.HMACSHA512 }, "a." + zone, "BADKEY"},
			{func(p *entities.DNSProvider) { p.ImplRef.Data.KeySecret = "c2VjcmV0c2VjcmV0" }, "a." + zone, "BADSIG"},
			{func(p *entities.DNSProvider) { p.Domain = "other.test" }, "a.other.test", "zone other.test"},
			{func(p *entities.DNSProvider) { p.Domain = "sub." + zone }, "a.sub." + zone, "is in the zone sandbox.test"},
			{func(*entities.DNSProvider) {}, "a.child." + zone, "delegated"},
		} {
			p := provider(s)
			tc.edit(&p)
			b, err := New(p)
			must(t, err)
			err = publish(t.Context(), b, dnstest.Name(tc.name, "A 192.0.2.1"))
			if wantError(t, err, tc.want); strings.Contains(fmt.Sprint(err), string(p.ImplRef.Data.KeySecret)) {
				t.Errorf("the secret is in %q", err)
			}
		}
	})
}

func TestUntidySettings(t *testing.T) {
	_, s := startSandbox(t)
	t.Setenv("TSIG_SECRET", s.KeySecret[:8]+" "+s.KeySecret[8:]+"\r\n")
	untidy := testenv.NameServer{Addr: " tcp://" + s.Addr, Zone: "Sandbox.TEST. ", KeyName: "SANDBOX.", KeySecret: "${env:TSIG_SECRET}"}
	must(t, publish(t.Context(), open(t, untidy), name("a", "A 192.0.2.1")))
	if got := testenv.Lookup(t, s.Addr, "a."+zone, "A"); len(got) != 1 {
		t.Errorf("got %v", got)
	}
	for text, want := range map[string]string{"NS.example.net.": "ns.example.net:53", "::1": "[::1]:53", "[::1]:5353": "[::1]:5353"} {
		if got, err := ServerAddress(text); got != want {
			t.Errorf("%s gave %s, %v", text, got, err)
		}
	}
	_, err := New(provider(testenv.NameServer{KeySecret: `secret "hunter2";`}))
	for _, field := range []string{"server", "zone", "keyName", "keySecret"} {
		wantError(t, err, field)
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the secret is in %q", err)
	}
}

func TestFaults(t *testing.T) {
	server, s := startSandbox(t)
	b, ctx := open(t, s), t.Context()
	must(t, publish(ctx, b, name("a", "A 192.0.2.1")))
	next := name("a", "A 192.0.2.2")

	server.RefuseReads(true)
	wantError(t, publish(ctx, b, next), "REFUSED")
	server.RefuseReads(false)

	server.RefuseWrites(true)
	wantError(t, publish(ctx, b, next), "may update it")
	server.RefuseWrites(false)

	for _, record := range dnstest.Addresses("10.0.0.1", 4200) {
		must(t, server.Add("huge "+record))
	}
	wantError(t, publish(ctx, b, name("huge", "A 192.0.2.1")), "truncated")

	server.Silence(true)
	impatient := open(t, s).(*backend)
	impatient.queryTimeout = 50 * time.Millisecond
	unreachable := new(dns.UnreachableError)
	if err := publish(ctx, impatient, next); !errors.As(err, &unreachable) || unreachable.Server != s.Addr {
		t.Errorf("a silent server gave %v", err)
	}
	cancelled, cancel := context.WithCancel(ctx)
	time.AfterFunc(20*time.Millisecond, cancel)
	if err := publish(cancelled, b, next); !errors.Is(err, context.Canceled) || errors.As(err, &unreachable) {
		t.Errorf("cancelling gave %v", err)
	}
	server.Silence(false)

	must(t, server.RotateKey())
	wantError(t, publish(ctx, b, next), "BADSIG")

	must(t, server.Close())
	if err := publish(ctx, b, next); !errors.As(err, &unreachable) {
		t.Errorf("a stopped server gave %v", err)
	}
	if got := server.Records("a." + zone); server.Writes() != 1 || !slices.Equal(got, []string{"120 A 192.0.2.1"}) {
		t.Errorf("%d writes left %v", server.Writes(), got)
	}
}

func TestUntrustedAnswers(t *testing.T) {
	ours, theirs := base64.StdEncoding.EncodeToString([]byte("ours")), base64.StdEncoding.EncodeToString([]byte("theirs"))
	for want, sign := range map[string]func(*wire.Msg){
		"without a signature": func(*wire.Msg) {},
		"is not that of key":  func(m *wire.Msg) { m.SetTsig("key.", wire.HmacSHA256, fudge, time.Now().Unix()) },
		"BADTIME": func(m *wire.Msg) {
			m.Rcode = wire.RcodeNotAuth
			m.SetTsig("key.", wire.HmacSHA256, fudge, time.Now().Unix()).IsTsig().Error = wire.RcodeBadTime
		},
	} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		server := &wire.Server{Listener: l, TsigSecret: map[string]string{"key.": theirs}, Handler: wire.HandlerFunc(func(w wire.ResponseWriter, req *wire.Msg) {
			answer := new(wire.Msg).SetRcode(req, wire.RcodeNameError)
			answer.Authoritative = true
			sign(answer)
			_ = w.WriteMsg(answer)
		})}
		go func() { _ = server.ActivateAndServe() }()
		_, err = open(t, testenv.NameServer{Addr: l.Addr().String(), Zone: zone, KeyName: "key", KeySecret: ours}).Read(t.Context(), []string{zone})
		wantError(t, err, want)
		must(t, server.Shutdown())
	}
}

func TestBINDRecordLimit(t *testing.T) {
	s := testenv.StartBIND(t, zone, "max-records-per-type 100;")
	b := open(t, s)
	must(t, publish(t.Context(), b, name("a", dnstest.Addresses("10.0.0.1", 100)...)))
	wantError(t, publish(t.Context(), b, name("a", dnstest.Addresses("10.1.0.1", 101)...)), "max-records-per-type")
	if got := testenv.Lookup(t, s.Addr, "a."+zone, "A"); len(got) != 100 || got[0] != "10.0.0.1" {
		t.Errorf("the refusal left %v", got)
	}
}

// The planner's limit must hold in the worst case: the longest name, and an alias made beside the most addresses.
func TestLargestName(t *testing.T) {
	onEachServer(t, func(t *testing.T, s testenv.NameServer) {
		b, label := open(t, s), strings.Repeat(strings.Repeat("x", 56)+".", 3)+strings.Repeat("x", 57)
		must(t, publish(t.Context(), b, name(label, "CNAME lb.example.net")))
		must(t, publish(t.Context(), b, name(label, dnstest.Addresses("fd00::1", 2240)...)))
		wantError(t, publish(t.Context(), b, name(label, dnstest.Addresses("fd00::1", 2250)...)), "several names")
		if got := testenv.Lookup(t, s.Addr, label+"."+zone, "AAAA"); len(got) != 2240 {
			t.Errorf("got %d addresses", len(got))
		}
		must(t, publish(t.Context(), b, name(label, "CNAME lb.example.net")))
	})
}

func TestFewUpdates(t *testing.T) {
	server, s := startSandbox(t)
	must(t, server.Add("* A 192.0.2.9"))
	var names []dns.Name
	for i := range 1000 {
		names = append(names, name(fmt.Sprint("n", i), "A 192.0.2.1"))
	}
	must(t, publish(t.Context(), open(t, s), names...))
	if got := len(server.Names()); got != 2001 || server.Writes() > 10 {
		t.Errorf("%d updates left %d names", server.Writes(), got)
	}
}
