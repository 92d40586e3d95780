package cloudflare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/dns/cloudflare/cloudflaretest"
	"github.com/metrostate-io/metrostate/providers/dns/dnstest"
)

var owner = dns.Owner{Stack: "prod", Unit: "names", ID: "1f"}

type fixture struct {
	*cloudflaretest.Server
	t       *testing.T
	zone    *cloudflaretest.Zone
	backend dns.Backend
}

func start(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Server: cloudflaretest.Start(t), t: t}
	f.zone = f.AddZone(dnstest.Zone, "active")
	var err error
	f.backend, err = New(entities.DNSProvider{Domain: dnstest.Zone, ImplRef: entities.DNSImplementation{
		Data: entities.DNSSettings{ZoneID: f.zone.ID, APIURL: f.URL + "/", APIToken: entities.Secret(f.Token() + "\r\n")},
	}})
	f.must(err)
	return f
}

func name(label string, records ...string) dns.Name {
	return dnstest.Name(strings.TrimPrefix(label+"."+dnstest.Zone, "@."), records...)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) plan(desired []dns.Name, release ...string) ([]dns.Change, error) {
	observed, err := dns.Observe(f.t.Context(), f.backend, desired, release)
	if err != nil {
		return nil, err
	}
	return dns.Plan(owner, nil, desired, release, observed)
}

func (f *fixture) apply(changes []dns.Change, err error) error {
	if err == nil {
		_, err = dns.Apply(f.t.Context(), f.backend, changes)
	}
	return err
}

func (f *fixture) publish(desired ...dns.Name) error { return f.apply(f.plan(desired)) }

func (f *fixture) holds(label, recordType string, want ...string) {
	f.t.Helper()
	if got, _ := f.zone.Lookup(f.t, name(label).Name, recordType); !slices.Equal(got, want) {
		f.t.Errorf("%s holds %s %.300s, want %v", label, recordType, fmt.Sprint(got), want)
	}
}

// onWrites sends batches to an interceptor, and lets reads pass.
func (f *fixture) onWrites(intercept cloudflaretest.Interceptor) {
	f.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if r.Method == http.MethodGet {
			serve.ServeHTTP(w, r)
		} else {
			intercept(w, r, serve)
		}
	})
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestConformance(t *testing.T) {
	f := start(t)
	f.LimitPages(1000)
	dnstest.Run(t, dnstest.Target{Backend: f.backend, Add: f.zone.Add, Remove: f.zone.Remove, Lookup: f.zone.Lookup})
}

func TestAnUpdateTakesThreeRequests(t *testing.T) {
	f := start(t)
	var names []dns.Name
	for i := range 100 {
		names = append(names, name(fmt.Sprint("n", i), "A 192.0.2.1"))
	}
	f.must(f.publish(names...))
	if f.Requests() != 3 {
		t.Errorf("it took %d", f.Requests())
	}
}

func TestD5_ProxiedRecordsHaveTheAutomaticTTL(t *testing.T) {
	f := start(t)
	www := name("www", "A 192.0.2.1", "AAAA 2001:DB8:0::1", "TXT note")
	f.must(f.publish(www))
	before := f.zone.Records()
	www.Proxied = true
	f.must(f.publish(www))
	for _, r := range f.zone.Records() {
		stayed := slices.ContainsFunc(before, func(old cloudflaretest.Record) bool { return old.ID == r.ID })
		if address := r.Type != "TXT"; !stayed || r.Proxied != address || address && r.TTL != 1 || r.Comment == "" {
			t.Errorf("stored %+v", r)
		}
	}
	if f.must(f.publish(www)); f.Writes() != 2 {
		t.Errorf("%d writes, want 2", f.Writes())
	}

	www.Proxied, www.TTL = false, 1
	f.must(f.publish(www))
	if slices.ContainsFunc(f.zone.Records(), func(r cloudflaretest.Record) bool { return r.Proxied || r.TTL != 1 }) {
		t.Errorf("stored %+v", f.zone.Records())
	}
	www.TTL = 10
	wantError(t, f.publish(www), "from 30 to 86400")
}

func TestAnAliasBesideOtherRecords(t *testing.T) {
	f := start(t)
	f.zone.Add(t, "@ TXT \"v=spf1 -all\"")
	f.must(f.publish(name("@", "CNAME lb.example.net", "MX 10 mail.example.net"), name("www", "CNAME lb.example.net")))
	f.holds("@", "CNAME", "lb.example.net.")
	wantError(t, f.publish(name("@", "CNAME lb.example.net", "A 192.0.2.1")), "only record")

	// Cloudflare lets others add to a name that is an alias already, and that must not lock it.
	f.zone.Add(t, "www TXT verification")
	f.must(f.publish(name("www", "CNAME lb2.example.net")))
	f.holds("www", "TXT", `"verification"`)
}

func TestADelegatedNameIsRefused(t *testing.T) {
	f := start(t)
	f.must(f.publish(name("old.sub", "A 192.0.2.1")))
	f.zone.Add(t, "sub NS ns.example.net.")
	wantError(t, f.publish(name("a.b.sub", "A 192.0.2.1")), "sub.sandbox.test is delegated")
	f.must(f.publish(name("notsub", "A 192.0.2.1")))
	f.must(f.apply(f.plan(nil, name("old.sub").Name)))
	f.holds("old.sub", "A")
}

func TestD3_PagesAndPartialReads(t *testing.T) {
	f := start(t)
	www := name("www", "A 192.0.2.1")
	f.must(f.publish(www))
	fill := func(from, to int) {
		for i := from; i < to; i++ {
			f.zone.Add(t, fmt.Sprintf("filler%d A 192.0.2.9", i))
		}
	}
	fill(0, 11)
	f.LimitPages(5)
	f.must(f.publish(www))

	var shifts atomic.Int32
	for want, page2 := range map[string]cloudflaretest.Interceptor{
		"HTTP 502": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) },
		"DNS Edit": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			cloudflaretest.Fail(w, http.StatusForbidden, 9109, "not for "+f.Token())
		},
		"busy": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			cloudflaretest.Fail(w, http.StatusOK, 1, "busy")
		},
		"not a page": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, `{"success": true, "result": []}`)
		},
		"incomplete": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			_, _ = io.WriteString(w, `{"success": true, "result": [], "result_info": {"per_page": 5, "total_count": 13}}`)
		},
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.Header().Set("Content-Length", "100") },
		"redirect": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, "/", http.StatusFound)
		},
		"changed while": func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			f.zone.Remove(t, fmt.Sprintf("filler%d A 192.0.2.9", shifts.Add(1)))
			serve.ServeHTTP(w, r)
			f.zone.Add(t, fmt.Sprintf("filler%d A 192.0.2.9", shifts.Load()))
		},
	} {
		f.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if r.FormValue("page") == "2" {
				page2(w, r, serve)
			} else {
				serve.ServeHTTP(w, r)
			}
		})
		err := f.publish(www)
		if wantError(t, err, want); strings.Contains(fmt.Sprint(err), f.Token()) {
			t.Errorf("the token is in %q", err)
		}
	}
	f.Intercept(nil)

	fill(11, 200)
	f.zone.Add(t, "sub NS ns.example.net.")
	before := f.Requests()
	f.must(f.publish(www))
	if requests := f.Requests() - before; requests != 4 || f.Writes() != 1 {
		t.Errorf("a zone of 40 pages took %d requests, and %d writes in all", requests, f.Writes())
	}
	wantError(t, f.publish(name("filler7", "A 192.0.2.1")), "already holds")
	wantError(t, f.publish(name("x.sub", "A 192.0.2.1")), "delegated")
}

func TestRateLimit(t *testing.T) {
	f := start(t)
	var opens atomic.Pointer[time.Time]
	f.onWrites(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if opens.CompareAndSwap(nil, new(time.Now().Add(2*time.Second))) {
			w.Header().Set("Retry-After", "2")
			cloudflaretest.Fail(w, http.StatusTooManyRequests, 971, "Please wait")
			return
		}
		if time.Now().Before(*opens.Load()) {
			t.Error("the request came again too early")
		}
		serve.ServeHTTP(w, r)
	})
	f.must(f.publish(name("www", "A 192.0.2.1")))
	f.holds("www", "A", "192.0.2.1")

	limit := func(seconds string, then func()) {
		f.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", seconds)
			w.WriteHeader(http.StatusTooManyRequests)
			time.AfterFunc(50*time.Millisecond, then)
		})
	}
	limit("3600", func() {})
	wantError(t, f.publish(name("www", "A 192.0.2.2")), "run again in 1h")
	ctx, cancel := context.WithCancel(t.Context())
	limit("300", cancel)
	if _, err := f.backend.Read(ctx, []string{dnstest.Zone}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}
}

func TestAWriteWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	f := start(t)
	f.onWrites(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	names := []dns.Name{name("a", "A 192.0.2.1"), name("b", "A 192.0.2.1")}
	if _, unreachable := errors.AsType[*dns.UnreachableError](f.publish(names...)); !unreachable {
		t.Error("the outcome is not known, and the error must say so")
	}
	if f.must(f.publish(names...)); f.Requests() != 3 {
		t.Errorf("%d requests, want a read, a write and a read", f.Requests())
	}
}

func TestARejectionNamesTheNameAtFault(t *testing.T) {
	f := start(t)
	private := name("b", "A 10.0.0.1")
	private.Proxied = true
	wantError(t, f.publish(name("a", "A 192.0.2.1"), private, name("c", "A 192.0.2.1")), "updating b.sandbox.test: Cloudflare answered HTTP 400: Target is not allowed")
	f.holds("a", "A", "192.0.2.1")
	f.holds("_metrostate.b", "TXT")
}

func TestAStalePlanLosesToANewOwner(t *testing.T) {
	f := start(t)
	www := []dns.Name{name("www", "A 192.0.2.1")}
	f.must(f.publish(www...))
	update, err := f.plan([]dns.Name{name("www", "A 192.0.2.2")})
	f.must(err)
	removal, err := f.plan(nil, www[0].Name)
	f.must(err)
	observed, err := dns.Observe(t.Context(), f.backend, www, nil)
	f.must(err)
	f.must(f.apply(dns.Plan(dns.Owner{Stack: "prod", Unit: "renamed", ID: "1f"}, []dns.Owner{owner}, www, nil, observed)))

	wantError(t, f.apply(update, nil), "changed by someone else")
	wantError(t, f.apply(removal, nil), "changed by someone else")
	f.holds("www", "A", "192.0.2.1")
}

// Each run may write one batch, so the zone is judged between any two.
func TestD6_AChangeOfSeveralBatchesLeavesNoGapAndResumes(t *testing.T) {
	f := start(t)
	var written atomic.Bool
	f.onWrites(func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		if written.Swap(true) {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			serve.ServeHTTP(w, r)
		}
	})
	for _, records := range [][]string{
		dnstest.Addresses("10.0.0.1", 450), dnstest.Addresses("10.1.0.1", 250), dnstest.Addresses("fd00::1", 300), {"CNAME lb.example.net"}, dnstest.Addresses("10.0.0.1", 450), nil,
	} {
		desired := []dns.Name{name("www", records...)}[:min(1, len(records))]
		for runs := 1; ; runs++ {
			written.Store(false)
			err := f.apply(f.plan(desired, name("www").Name))
			if err == nil && runs > 1 {
				break
			}
			if _, unreachable := errors.AsType[*dns.UnreachableError](err); !unreachable || runs > 5 || len(f.zone.Records()) < 2 {
				t.Fatalf("run %d towards %d records left %d, and ended with %v", runs, len(records), len(f.zone.Records()), err)
			}
		}
		if got := len(f.zone.Records()); got != len(records)+len(desired) {
			t.Fatalf("the zone holds %d records, want %d and their mark", got, len(records))
		}
	}
}

func TestZones(t *testing.T) {
	f := start(t)
	for i := range 120 {
		f.AddZone(fmt.Sprintf("z%03d.test", 119-i), "pending")
	}
	f.AddZone(dnstest.Zone, "pending")
	zones := func(name string) ([]Zone, error) { return Zones(t.Context(), f.URL, entities.Secret(f.Token()), name) }
	all, err := zones("")
	if err != nil || len(all) != 121 || all[0].ID != f.zone.ID || all[120].Name != "z119.test" {
		t.Errorf("got %v, %v", all, err)
	}
	if one, err := zones("z007.test"); err != nil || len(one) != 1 || one[0].Name != "z007.test" || one[0].Active() {
		t.Errorf("got %v, %v", one, err)
	}
	_, err = zones("absent.test")
	wantError(t, err, "the token has no zone absent.test")
}

func TestBadSettingsAreRefusedWithoutTheSecret(t *testing.T) {
	for _, c := range []struct{ url, token, want string }{
		{"", "Bearer hunter2", "token alone"},
		{"", "hunter2\nX-More: 1", "token alone"},
		{"", "${env:METROSTATE_TEST_UNSET}", "not set"},
		{"http://api.example.test", "hunter2", "https://"},
		{"https://me:hunter2@api.example.test", "hunter2", "no user"},
		{"api.example.test/hunter2", "hunter2", "https://"},
	} {
		_, err := newClient(c.url, entities.Secret(c.token))
		if wantError(t, err, c.want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the secret is in %q", err)
		}
	}
}

func TestTextSurvivesQuoting(t *testing.T) {
	for content, want := range map[string]string{`v=spf1 -all`: `v=spf1 -all`, `"a" "b c"`: `ab c`, `say "hi"`: `say "hi"`} {
		if got := unquote(content); got != want {
			t.Errorf("%s reads as %q, want %q", content, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))+`"\1`, rapid.IntRange(1, 40).Draw(t, "times"))
		if got := unquote(quote(text)); got != text {
			t.Fatalf("got %q", got)
		}
	})
}
