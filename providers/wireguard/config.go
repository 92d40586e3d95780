// Package wireguard writes configuration files for wg-quick. It touches no interface.
//
// wg-quick runs lines of its file as root. So no text is copied into one: each value is parsed, and printed anew.
package wireguard

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

// Interface is our end of a tunnel.
type Interface struct {
	PrivateKey entities.Secret `json:"privateKey"`
	// PresharedKeyPart is our half of the key shared with each peer that has a half.
	PresharedKeyPart entities.Secret `json:"presharedKeyPart,omitzero"`
	// Addresses are ours inside the tunnel, each with or without a prefix length.
	Addresses  []string `json:"addresses"`
	ListenPort int      `json:"listenPort,omitzero"`
	// ExcludedIPs bypass the tunnel, as do those of each peer.
	ExcludedIPs []string `json:"excludedIps,omitzero"`
	// Network must agree with the peers' own. If none of them has one, both address families are allowed.
	Network *entities.WireGuardNetwork `json:"network,omitzero"`
	Peers   []entities.WireGuardPeer   `json:"peers"`
}

// Render resolves an interface's secrets and returns its file. No error holds a key.
func Render(in Interface) (config entities.WireGuardConfig, err error) {
	private, err := resolveKey("privateKey", in.PrivateKey)
	if err != nil {
		return config, err
	}
	public, err := private.public()
	if err != nil {
		return config, err
	}
	network, err := in.network()
	if err != nil {
		return config, err
	}
	addresses, err := in.addresses(network)
	if err != nil {
		return config, fmt.Errorf("addresses: %w", err)
	}
	peers, err := in.peers(public, network)
	if err != nil {
		return config, err
	}
	if err := route(peers, in.ExcludedIPs); err != nil {
		return config, err
	}

	var servers []netip.Addr
	for _, p := range peers {
		servers = appendNew(servers, p.dns...)
	}
	var text strings.Builder
	line := func(present bool, format string, value any) {
		if present {
			fmt.Fprintf(&text, format+"\n", value)
		}
	}
	line(true, "[Interface]\nPrivateKey = %s", private.Base64())
	line(true, "Address = %s", commas(addresses))
	line(in.ListenPort != 0, "ListenPort = %d", in.ListenPort)
	line(len(servers) > 0, "DNS = %s", commas(servers))
	for _, p := range peers {
		line(true, "\n[Peer]\n# %+.100q", p.name)
		line(true, "PublicKey = %s", p.publicKey.Base64())
		line(p.presharedKey != Key{}, "PresharedKey = %s", p.presharedKey.Base64())
		line(len(p.routes) > 0, "AllowedIPs = %s", commas(p.routes))
		if len(p.endpoints) > 0 {
			line(true, "Endpoint = %s", p.endpoints[0])
		}
		line(p.keepalive != 0, "PersistentKeepalive = %d", p.keepalive)
	}
	return entities.WireGuardConfig{PublicKey: public.Base64(), Text: text.String()}, nil
}

// network returns the one network that the interface and its peers are in, or nil if none of them says.
func (in Interface) network() (*entities.WireGuardNetwork, error) {
	network := in.Network
	for _, p := range in.Peers {
		if network == nil {
			network = p.Network
		}
		if p.Network != nil && *p.Network != *network {
			return nil, fmt.Errorf("peer %.100q is in the network %+v, and the others in %+v; wire one network to them all", p.Name, *p.Network, *network)
		}
	}
	if network != nil && network.Backend != entities.WireGuard {
		return nil, fmt.Errorf("the network's backend is %q, and wg-quick runs only %q", network.Backend, entities.WireGuard)
	}
	return network, nil
}

func (in Interface) addresses(network *entities.WireGuardNetwork) ([]netip.Prefix, error) {
	addresses, err := parsePrefixes(in.Addresses)
	if err != nil {
		return nil, err
	}
	has4 := slices.ContainsFunc(addresses, func(p netip.Prefix) bool { return p.Addr().Is4() })
	has6 := slices.ContainsFunc(addresses, func(p netip.Prefix) bool { return p.Addr().Is6() })
	switch {
	case len(addresses) == 0:
		return nil, errors.New("the interface needs one")
	case network != nil && network.IPv4 && !has4:
		return nil, errors.New("the network carries IPv4, so the interface needs an IPv4 address")
	case network != nil && network.IPv6 && !has6:
		return nil, errors.New("the network carries IPv6, so the interface needs an IPv6 address")
	}
	return addresses, carries(network, addresses)
}

// carries refuses a prefix of a family that the network does not have.
func carries(network *entities.WireGuardNetwork, prefixes []netip.Prefix) error {
	for _, p := range prefixes {
		switch {
		case network == nil:
		case p.Addr().Is4() && !network.IPv4:
			return fmt.Errorf("%s is IPv4, and the network has ipv4 off", p)
		case p.Addr().Is6() && !network.IPv6:
			return fmt.Errorf("%s is IPv6, and the network has ipv6 off", p)
		}
	}
	return nil
}

// ParsePrefix reads an address, with or without a prefix length. It keeps the bits beyond the prefix.
func ParsePrefix(text string) (netip.Prefix, error) {
	text = strings.TrimSpace(text)
	prefix, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil && addr.Zone() == "" {
		prefix, err = alone(addr), nil
	}
	if err != nil || prefix.Addr().Is4In6() {
		return prefix, fmt.Errorf("%.100q is not one IP address or prefix, such as 10.0.0.2 or 10.0.0.0/24", text)
	}
	return prefix, nil
}

func parsePrefixes(texts []string) (prefixes []netip.Prefix, err error) {
	for _, text := range texts {
		prefix, err := ParsePrefix(text)
		if err != nil {
			return nil, err
		}
		prefixes = appendNew(prefixes, prefix)
	}
	return prefixes, nil
}

func alone(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func commas[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}
