package wireguard

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/metrostate-io/metrostate/entities"
)

func key(b byte) string { return Key(bytes.Repeat([]byte{b}, 32)).Base64() }

func endpoints(texts ...string) (list []entities.L4Endpoint) {
	for _, text := range texts {
		e, err := entities.ParseL4Endpoint(text)
		if err != nil {
			panic(err)
		}
		list = append(list, e)
	}
	return list
}

func example() Interface {
	return Interface{PrivateKey: entities.Secret(key(1) + "\r\n"), Addresses: []string{"10.9.0.2"}, Peers: []entities.WireGuardPeer{{
		Name: "relay", PublicKey: key(2), AllowedIPs: []string{"0.0.0.0/0"}, Endpoints: endpoints("udp://relay.example.test:51820", "udp://192.0.2.1:51820"),
	}}}
}

func TestEveryField(t *testing.T) {
	network := &entities.WireGuardNetwork{Backend: entities.WireGuard, IPv4: true, IPv6: true}
	in := Interface{
		PrivateKey: entities.Secret(key(1)), PresharedKeyPart: entities.Secret(key(0x0f)), ListenPort: 51821,
		Addresses: []string{" 10.9.0.2/24", "FD00:0::2"},
		Peers: []entities.WireGuardPeer{{
			Name: "office", Network: network, PublicKey: key(2), PresharedKeyPart: key(0x3c), PersistentKeepalive: 25, Address: "10.9.0.1/24",
			AllowedIPs: []string{"172.16.0.9/22", "fd00::/64"}, ExcludedIPs: []string{"172.16.1.0/24"}, DNS: []string{"172.16.0.53", "10.53.0.1"},
			Endpoints:        endpoints("tcp://192.0.2.1:443", "udp://[2001:db8::1]:51820", "udp://192.0.2.1:51820"),
			AllowedEndpoints: []entities.HostOrService{{L3Endpoint: endpoints("198.51.100.7:443")[0].L3Endpoint, Port: 443}},
		}, {
			Name: "phone", PublicKey: key(3), PresharedKey: key(4), Address: "10.9.0.3",
		}},
	}
	want := `[Interface]
PrivateKey = ` + key(1) + `
Address = 10.9.0.2/24, fd00::2/128
ListenPort = 51821
DNS = 172.16.0.53, 10.53.0.1

[Peer]
# "office"
PublicKey = ` + key(2) + `
PresharedKey = ` + key(0x33) + `
AllowedIPs = 10.9.0.1/32, 10.53.0.1/32, 172.16.0.0/24, 172.16.2.0/23, 198.51.100.7/32, fd00::/64
Endpoint = [2001:db8::1]:51820
PersistentKeepalive = 25

[Peer]
# "phone"
PublicKey = ` + key(3) + `
PresharedKey = ` + key(4) + `
AllowedIPs = 10.9.0.3/32
`
	if got, err := Render(in); err != nil || got.Text != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got.Text, want)
	}
}

func TestRefusals(t *testing.T) {
	type peer = entities.WireGuardPeer
	ipv4 := &entities.WireGuardNetwork{Backend: entities.WireGuard, IPv4: true}
	both := &entities.WireGuardNetwork{Backend: entities.WireGuard, IPv4: true, IPv6: true}
	for want, edit := range map[string]func(*Interface, *peer){
		"privateKey: it must be": func(in *Interface, _ *peer) { in.PrivateKey = entities.Secret("PrivateKey = " + key(1)) },
		"peers is empty":         func(in *Interface, _ *peer) { in.Peers = nil },
		"amneziawg":              func(_ *Interface, p *peer) { p.Network = &entities.WireGuardNetwork{Backend: entities.AmneziaWG} },
		"wire one network":       func(in *Interface, p *peer) { in.Network, p.Network = ipv4, both },
		"needs an IPv6 address":  func(_ *Interface, p *peer) { p.Network = both },
		"fd00::2/128 is IPv6":    func(in *Interface, _ *peer) { in.Network, in.Addresses = ipv4, []string{"10.9.0.2", "fd00::2"} },
		"::/0 is IPv6":           func(in *Interface, p *peer) { in.Network, p.AllowedIPs = ipv4, []string{"::/0"} },
		"none is over UDP":       func(_ *Interface, p *peer) { p.Endpoints = endpoints("192.0.2.1:1") },
		"set listenPort":         func(_ *Interface, p *peer) { p.Endpoints = nil },
		"needs an IP address":    func(_ *Interface, p *peer) { p.Endpoints, p.ExcludedIPs = p.Endpoints[:1], []string{"10.0.0.0/8"} },
		"is the endpoint of":     func(_ *Interface, p *peer) { p.Address = "192.0.2.1" },
		"both excluded and":      func(in *Interface, p *peer) { in.ExcludedIPs, p.DNS = []string{"10.0.0.53"}, []string{"10.0.0.53"} },
		"dns: ":                  func(_ *Interface, p *peer) { p.DNS = []string{"10.0.0.0/8"} },
		"keep one":               func(_ *Interface, p *peer) { p.PresharedKey, p.PresharedKeyPart = key(5), key(5) },
		"needs its own":          func(_ *Interface, p *peer) { p.PresharedKeyPart = key(5) },
		"has no effect":          func(in *Interface, _ *peer) { in.PresharedKeyPart = entities.Secret(key(5)) },
		"cancel out": func(in *Interface, p *peer) {
			in.PresharedKeyPart, p.PresharedKeyPart = entities.Secret(key(5)), key(5)
		},
		"same key as peer": func(in *Interface, p *peer) { in.Peers = append(in.Peers, *p) },
		"routed to both": func(in *Interface, p *peer) {
			in.Peers = append(in.Peers, peer{PublicKey: key(3), AllowedIPs: p.AllowedIPs, Endpoints: p.Endpoints})
		},
		"routes only by address": func(_ *Interface, p *peer) {
			p.AllowedEndpoints = []entities.HostOrService{{L3Endpoint: p.Endpoints[0].L3Endpoint}}
		},
	} {
		in := example()
		edit(&in, &in.Peers[0])
		_, err := Render(in)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, key(1)) || strings.Contains(text, key(5)) {
			t.Errorf("got %v, want an error with %q and no key", err, want)
		}
	}
}

func TestNoTextAddsALine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := example()
		p := &in.Peers[0]
		p.Address, p.PresharedKey, p.DNS, p.ExcludedIPs = "10.9.0.1", key(4), []string{"fd00::53"}, []string{"fd01::/64"}
		clean, err := Render(in)
		if err != nil {
			t.Fatal(err)
		}
		field := rapid.SampledFrom([]*string{
			(*string)(&in.PrivateKey), &in.Addresses[0], &p.Name, &p.PublicKey, &p.PresharedKey, &p.Address,
			&p.AllowedIPs[0], &p.ExcludedIPs[0], &p.DNS[0], &p.Endpoints[0].Hostname,
		}).Draw(t, "field")
		added := rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "\r", "\x00", "\u2028", "%", "#", ",", "[Interface]", "PostUp = id"}), 1, 4).Draw(t, "added")
		at := rapid.SampledFrom([]int{0, len(*field) / 2, len(*field)}).Draw(t, "at")
		*field = (*field)[:at] + strings.Join(added, "") + (*field)[at:]

		got, err := Render(in)
		if err != nil && field != &p.Name {
			return
		}
		lines, want := strings.Split(got.Text, "\n"), strings.Split(clean.Text, "\n")
		same := slices.EqualFunc(lines, want, func(a, b string) bool { return a == b || strings.HasPrefix(a, "# ") && strings.HasPrefix(b, "# ") })
		if !same || strings.ContainsAny(got.Text, "\r\x00\u2028") {
			t.Fatalf("got %v and\n%s", err, got.Text)
		}
	})
}

// Routed by the file's longest prefix, each address must go where the longest declared prefix says, but for
// the endpoint, whose packets must stay out of the tunnel.
func TestExclusionsKeepEveryOtherRoute(t *testing.T) {
	address := func(b byte) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, b}) }
	prefix := rapid.Custom(func(t *rapid.T) netip.Prefix {
		return netip.PrefixFrom(address(rapid.Byte().Draw(t, "address")), rapid.SampledFrom([]int{0, 24, 25, 26, 28, 31}).Draw(t, "bits")).Masked()
	})
	longest := func(routes map[netip.Prefix]int, addr netip.Addr) (peer, bits int) {
		bits = -1
		for prefix, to := range routes {
			if prefix.Contains(addr) && prefix.Bits() > bits {
				peer, bits = to, prefix.Bits()
			}
		}
		return peer, bits
	}
	rapid.Check(t, func(t *rapid.T) {
		const bypass = 0
		declared := rapid.MapOfN(prefix, rapid.IntRange(bypass, 2), 0, 8).Draw(t, "routes")
		endpoint := address(rapid.Byte().Draw(t, "endpoint"))
		in := example()
		in.ListenPort = 1
		in.Peers = []entities.WireGuardPeer{{PublicKey: key(2), Endpoints: endpoints("udp://relay.example.test:1", "udp://"+endpoint.String()+":1")}, {PublicKey: key(3)}}
		for prefix, to := range declared {
			list := []*[]string{&in.Peers[0].ExcludedIPs, &in.Peers[0].AllowedIPs, &in.Peers[1].AllowedIPs}[to]
			*list = append(*list, prefix.String())
		}
		config, err := Render(in)
		if err != nil {
			t.Fatal(err)
		}
		written := map[netip.Prefix]int{}
		for to, section := range strings.Split(config.Text, "[Peer]") {
			_, list, _ := strings.Cut(section, "AllowedIPs = ")
			list, _, _ = strings.Cut(list, "\n")
			for text := range strings.FieldsSeq(strings.ReplaceAll(list, ",", "")) {
				if written[netip.MustParsePrefix(text)] != bypass {
					t.Fatalf("%s is there twice", text)
				}
				written[netip.MustParsePrefix(text)] = to
			}
		}
		for b := range 256 {
			got, bits := longest(written, address(byte(b)))
			want, _ := longest(declared, address(byte(b)))
			if isEndpoint := address(byte(b)) == endpoint; isEndpoint && bits > 0 || !isEndpoint && got != want {
				t.Fatalf("%s goes to %d, want %d:\n%s", address(byte(b)), got, want, config.Text)
			}
		}
	})
}
