package entities_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/metrostate-io/metrostate/entities"
)

func TestEndpointsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		" Example.COM. ":   "example.com",
		"bücher.example":   "xn--bcher-kva.example",
		"例え。テスト":           "xn--r8jz45g.xn--zckzah",
		"col·legi.example": "xn--collegi-xma.example",
		"“10.0.0.1”":       "", "a–b.example": "", "https://me:hunter2@host": "", strings.Repeat("ü", 1000): "",
		"r3---sn.example.com":       "r3---sn.example.com",
		"TCP://[::FFFF:10.0.0.1]:1": "tcp://10.0.0.1:1",
		"udp://*.a.example:53":      "udp://*.a.example:53",
		"[10.0.0.1]":                "", "[example.com]:80": "", "fe80::1%eth0": "", "a.*.example": "", "*": "", "a..b": "",
		"a_b.example": "", "host:": "", ":80": "", "host:+80": "", "224.0.0.1": "", "ff02::1": "", "::": "", "[]": "",
		"a b": "", "1.2.3": "", "user@host": "", strings.Repeat("a", 64) + ".example": "",
	} {
		e, err := ParseAnyEndpoint(text)
		got := e.Host()
		if err != nil {
			got = ""
		} else if e.Port != 0 {
			got = e.URL()
		}
		if got != want || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q gives %q (error %v), want %q", text, got, err, want)
		}
	}
}

func anyEndpoint(t *rapid.T) L4Endpoint {
	host := rapid.OneOf(
		rapid.StringMatching(`[a-cA-C]{1,2}(\.[a-c]{1,2})?`),
		rapid.Custom(func(t *rapid.T) string {
			size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
			addr, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.SampledFrom([]byte{1, 10, 127, 253}), size, size).Draw(t, "bytes"))
			return addr.StringExpanded()
		})).Draw(t, "host")
	e, err := ParseL3Endpoint(host)
	if err != nil {
		t.Fatal(err)
	}
	return e.WithPort(rapid.IntRange(1, 3).Draw(t, "port"), rapid.SampledFrom(TCP.Values()).Draw(t, "protocol"))
}

func TestFormattingThenParsingGivesTheSameEndpoint(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := anyEndpoint(t)
		if again, err := ParseL4Endpoint(e.URL()); err != nil || !reflect.DeepEqual(again, e) {
			t.Fatalf("%v came back as %v, %v", e, again, err)
		}
	})
}

func TestPrependingTwiceIsPrependingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lists := rapid.SliceOf(rapid.Custom(anyEndpoint))
		current, added := lists.Draw(t, "current"), lists.Draw(t, "added")
		once, _ := PatchEndpoints(current, Prepend, nil, added)
		twice, _ := PatchEndpoints(once, Prepend, nil, added)
		if !reflect.DeepEqual(once, twice) || len(once) != len(DedupEndpoints(append(current, added...))) {
			t.Fatalf("once %v, twice %v", once, twice)
		}
	})
}

func FuzzParseAnyEndpoint(f *testing.F) {
	for _, seed := range []string{"udp://[::1]:53", "Bücher.example.", "10.0.0.1", "[", "*.a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := ParseAnyEndpoint(text); err == nil {
			if again, err := ParseL3Endpoint(e.Host()); err != nil || !reflect.DeepEqual(again, e.L3Endpoint) {
				t.Errorf("%q is stored as %v, which reads back as %v, %v", text, e, again, err)
			}
		}
	})
}

func TestNodeRefs(t *testing.T) {
	const (
		id  = "metropolis-bae3db4774790df119eaf7b5e8e819a6"
		key = "bae3db4774790df119eaf7b5e8e819a6e2a2e9374d37b9de87fcd4f01b78c9d2"
	)
	refs, err := ParseNodeRefs([]string{" " + strings.ToUpper(id), key, id, "uuPbR3R5DfEZ6ve16OgZpuKi6TdNN7neh/zU8Bt4ydI="})
	if want := []NodeRef{{ID: id, Key: key}}; err != nil || !reflect.DeepEqual(refs, want) {
		t.Errorf("got %v, %v; want %v", refs, err, want)
	}
	for _, bad := range [][]string{{""}, {id[:20]}, {key[:32]}, {key, key[:63] + "0"}} {
		if refs, err := ParseNodeRefs(bad); err == nil {
			t.Errorf("%q gives %v, want an error", bad, refs)
		}
	}
}

func TestDisownedNamesTheFourthState(t *testing.T) {
	if state, err := ParseNodeState("DISOWNED"); err != nil || state != state.Values()[3] {
		t.Errorf("got %q, %v", state, err)
	}
}

func TestLabels(t *testing.T) {
	for label, valid := range map[string]bool{
		"zone=a": true, "example.com/rack=": true, "A_b.c=1.10": true,
		"zone=eu-": false, "=a": false, "Example.com/a=b": false, "a.0x1f/b=c": false, "a.1/b=c": false, "a/b/c=d": false, "/a=b": false,
	} {
		key, value, _ := strings.Cut(label, "=")
		if err := CheckLabels(map[string]string{key: value}); (err == nil) != valid {
			t.Errorf("%s: got %v, want valid=%v", label, err, valid)
		}
	}
}

func TestSecretsDoNotFormat(t *testing.T) {
	settings := DNSSettings{KeySecret: "hunter2"}
	if text := fmt.Sprintf("%v %+v %#v %q", settings, settings, settings, settings.KeySecret); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}
