package metropolis_test

import (
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/providers/metropolis"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.1":                     "192.0.2.1:7835",
		"\ufeff 192.0.2.1:17835\r\n":    "192.0.2.1:17835",
		"Node-1.Example.COM":            "node-1.example.com:7835",
		"HTTPS://node.example.com:443/": "node.example.com:443",
		"Bücher.example.:1":             "xn--bcher-kva.example:1",
		"node.example.com.":             "node.example.com.:7835",
		"2001:DB8:0::1":                 "[2001:db8::1]:7835",
		"[2001:db8::1]":                 "[2001:db8::1]:7835",
		"tcp://[2001:db8::1]:80":        "[2001:db8::1]:80",
		"fe80::1%Eth0":                  "[fe80::1%Eth0]:7835",
		"::ffff:192.0.2.1":              "192.0.2.1:7835",
	} {
		if got, err := metropolis.ParseAddress(text); err != nil || got != want {
			t.Errorf("ParseAddress(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"", " ", ":7835", "a:", "a:0", "a:65536", "a:http", "192.0.2.256", "192.0.2", "192.0.2.0/24", "a,b", "“a”", strings.Repeat("a", 2000), "a b", "a..b", "[::1", metropolis.Target, "me:hunter2@host"} {
		if got, err := metropolis.ParseAddress(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("ParseAddress(%q) = %q, %v; want an error without a password", text, got, err)
		}
	}
}

func TestParseAddressKeepsEveryIPAndPort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{4, 16}).Draw(t, "size")
		ip, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "ip"))
		port := rapid.Uint16Min(1).Draw(t, "port")
		for text, port := range map[string]uint16{ip.StringExpanded(): 7835, netip.AddrPortFrom(ip, port).String(): port} {
			want := netip.AddrPortFrom(ip.Unmap(), port).String()
			if got, err := metropolis.ParseAddress(strings.ToUpper(text)); err != nil || got != want {
				t.Fatalf("ParseAddress(%q) = %q, %v; want %q", text, got, err, want)
			}
		}
	})
}
