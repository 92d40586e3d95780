package wireguard

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

// A peer is an entities.WireGuardPeer with every value parsed.
type peer struct {
	name                    string
	publicKey, presharedKey Key
	// endpoints are those over UDP. The file has room for the first.
	endpoints         []entities.L4Endpoint
	allowed, excluded []netip.Prefix
	dns               []netip.Addr
	keepalive         int
	// routes are what remains of allowed once all the peers' exclusions are made.
	routes []netip.Prefix
}

func (in Interface) peers(ourKey Key, network *entities.WireGuardNetwork) (peers []*peer, err error) {
	if len(in.Peers) == 0 {
		return nil, errors.New("peers is empty, so the tunnel would lead nowhere")
	}
	var ourPart Key
	if in.PresharedKeyPart != "" {
		if ourPart, err = resolveKey("presharedKeyPart", in.PresharedKeyPart); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(in.Peers, func(p entities.WireGuardPeer) bool { return p.PresharedKeyPart != "" }) {
			return nil, errors.New("presharedKeyPart has no effect, as no peer has the other half")
		}
	}
	holders := map[Key]string{ourKey: "this interface"}
	for _, given := range in.Peers {
		p, err := parsePeer(given, ourPart, network)
		switch {
		case err != nil:
		case holders[p.publicKey] != "":
			err = fmt.Errorf("it has the same key as %s", holders[p.publicKey])
		case len(p.endpoints) == 0 && in.ListenPort == 0:
			err = errors.New("it has no endpoint, so it must be able to call us: set listenPort")
		}
		if err != nil {
			return nil, fmt.Errorf("peer %.100q: %w", given.Name, err)
		}
		peers, holders[p.publicKey] = append(peers, p), p.String()
	}
	return peers, nil
}

func (p *peer) String() string { return fmt.Sprintf("peer %.100q", p.name) }

func parsePeer(given entities.WireGuardPeer, ourPart Key, network *entities.WireGuardNetwork) (p *peer, err error) {
	p = &peer{name: given.Name, keepalive: given.PersistentKeepalive}
	if p.keepalive < 0 || p.keepalive > 65535 {
		return nil, errors.New("persistentKeepalive must be from 0 to 65535 seconds")
	}
	if p.publicKey, err = ParseKey(given.PublicKey); err != nil {
		return nil, fmt.Errorf("publicKey: %w", err)
	}
	if p.presharedKey, err = presharedKey(given, ourPart); err != nil {
		return nil, err
	}
	if p.endpoints, err = udpEndpoints(given.Endpoints); err != nil {
		return nil, fmt.Errorf("endpoints: %w", err)
	}
	if p.excluded, err = parsePrefixes(given.ExcludedIPs); err != nil {
		return nil, fmt.Errorf("excludedIps: %w", err)
	}
	if p.allowed, err = allowedPrefixes(given); err != nil {
		return nil, err
	}
	reached := slices.Clone(p.allowed)
	for _, text := range given.DNS {
		server, err := ParsePrefix(text)
		if err != nil || !server.IsSingleIP() {
			return nil, fmt.Errorf("dns: %.100q is not an IP address", text)
		}
		p.dns, reached = append(p.dns, server.Addr()), append(reached, server)
	}
	return p, carries(network, reached)
}

func udpEndpoints(given []entities.L4Endpoint) (endpoints []entities.L4Endpoint, err error) {
	for _, e := range given {
		if e.Protocol != entities.UDP {
			continue
		}
		if e, err = entities.ParseL4Endpoint(e.URL()); err != nil {
			return nil, err
		}
		if strings.HasPrefix(e.Hostname, "*") {
			return nil, fmt.Errorf("%s is a wildcard", e.Hostname)
		}
		endpoints = append(endpoints, e)
	}
	if len(given) > 0 && len(endpoints) == 0 {
		return nil, errors.New("none is over UDP, which WireGuard needs")
	}
	return endpoints, nil
}

// allowedPrefixes gathers what is reached through a peer. WireGuard routes whole hosts, so a service stands for its host.
func allowedPrefixes(given entities.WireGuardPeer) ([]netip.Prefix, error) {
	allowed, err := parsePrefixes(given.AllowedIPs)
	if err != nil {
		return nil, fmt.Errorf("allowedIps: %w", err)
	}
	if given.Address != "" {
		address, err := ParsePrefix(given.Address)
		if err != nil {
			return nil, fmt.Errorf("address: %w", err)
		}
		allowed = append(allowed, alone(address.Addr()))
	}
	for _, e := range given.AllowedEndpoints {
		host, err := ParsePrefix(e.Host())
		if err != nil || !host.IsSingleIP() {
			return nil, fmt.Errorf("allowedEndpoints: %.100q is not an IP address, and WireGuard routes only by address", e.Host())
		}
		allowed = append(allowed, host)
	}
	return allowed, nil
}
