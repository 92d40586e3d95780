package wireguard

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/metrostate-io/metrostate/entities"
)

// A table says where each prefix goes: to a peer or, for nil, around the tunnel. The longest prefix wins.
type table map[netip.Prefix]*peer

// route sets each peer's routes. WireGuard has no exclusions, so a prefix that holds one is cut into pieces.
func route(peers []*peer, excludedIPs []string) error {
	excluded, err := parsePrefixes(excludedIPs)
	if err != nil {
		return fmt.Errorf("excludedIps: %w", err)
	}
	for _, p := range peers {
		excluded = append(excluded, p.excluded...)
	}
	t := table{}
	for _, prefix := range excluded {
		t[prefix.Masked()] = nil
	}
	for _, p := range peers {
		for _, prefix := range p.allowed {
			if err := t.add(prefix.Masked(), p); err != nil {
				return err
			}
		}
	}
	// A name server that no peer leads to would be asked in the open.
	for _, p := range peers {
		for _, server := range p.dns {
			if t.lookup(server) != nil {
				continue
			}
			if err := t.add(alone(server), p); err != nil {
				return err
			}
		}
	}
	if err := t.spareEndpoints(peers); err != nil {
		return err
	}
	for prefix, p := range t {
		if p != nil {
			p.routes = append(p.routes, t.pieces(prefix)...)
		}
	}
	for _, p := range peers {
		slices.SortFunc(p.routes, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	}
	return nil
}

// add refuses a prefix that is taken: WireGuard would give it to the last peer, without a word.
func (t table) add(prefix netip.Prefix, p *peer) error {
	switch other, taken := t[prefix]; {
	case taken && other == nil:
		return fmt.Errorf("%s is both excluded and routed to %s", prefix, p)
	case taken && other != p:
		return fmt.Errorf("%s is routed to both %s and %s, and WireGuard can send it to only one", prefix, other, p)
	}
	t[prefix] = p
	return nil
}

func (t table) lookup(addr netip.Addr) *peer {
	for bits := addr.BitLen(); bits >= 0; bits-- {
		if p, found := t[netip.PrefixFrom(addr, bits).Masked()]; found {
			return p
		}
	}
	return nil
}

func within(inner, outer netip.Prefix) bool {
	return inner.Bits() > outer.Bits() && outer.Contains(inner.Addr())
}

func (t table) isCut(prefix netip.Prefix) bool {
	for inner, p := range t {
		if p == nil && within(inner, prefix) {
			return true
		}
	}
	return false
}

// pieces leaves out of a cut prefix all that is within it, as a piece could otherwise outrank another peer's prefix.
func (t table) pieces(prefix netip.Prefix) []netip.Prefix {
	if !t.isCut(prefix) {
		return []netip.Prefix{prefix}
	}
	var left netipx.IPSetBuilder
	left.AddPrefix(prefix)
	for inner := range t {
		if within(inner, prefix) {
			left.RemovePrefix(inner)
		}
	}
	set, _ := left.IPSet() // It fails only for a prefix that is not valid.
	return set.Prefixes()
}

// spareEndpoints keeps the tunnel's own packets out of it. wg-quick does so only for a default route that is whole.
// Elsewhere a peer is dialled by address, and that address is excluded, which may cut a route that another needs.
func (t table) spareEndpoints(peers []*peer) error {
	for changed := true; changed; {
		changed = false
		for _, p := range peers {
			if !slices.ContainsFunc(p.endpoints, t.traps) {
				continue
			}
			i := slices.IndexFunc(p.endpoints, func(e entities.L4Endpoint) bool { return e.Type != entities.Hostname })
			if i < 0 {
				return fmt.Errorf("%s needs an IP address among its endpoints: with exclusions from a default route, packets to %s could enter the tunnel that they carry", p, p.endpoints[0].Hostname)
			}
			if p.endpoints = p.endpoints[i : i+1]; !t.traps(p.endpoints[0]) {
				continue
			}
			host := alone(netip.MustParseAddr(p.endpoints[0].Address))
			if t[host] != nil {
				return fmt.Errorf("%s is the endpoint of %s, so it cannot also be reached through the tunnel", host.Addr(), p)
			}
			t[host], changed = nil, true
		}
	}
	return nil
}

// traps reports whether packets to an endpoint would be routed into the tunnel. A name may stand for any address.
func (t table) traps(e entities.L4Endpoint) bool {
	addr, _ := netip.ParseAddr(e.Address)
	for prefix, p := range t {
		switch {
		case p == nil:
		case e.Type == entities.Hostname:
			if prefix.Bits() == 0 && t.isCut(prefix) {
				return true
			}
		case prefix.Contains(addr) && t.lookup(addr) != nil && (prefix.Bits() > 0 || t.isCut(prefix)):
			return true
		}
	}
	return false
}
