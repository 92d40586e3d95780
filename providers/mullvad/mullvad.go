// Package mullvad reads Mullvad's public list of relays. It uses no account, and registers no key.
package mullvad

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/wireguard"
)

const (
	// maxListSize is far above the size of the real list.
	maxListSize = 16 << 20
	timeout     = 30 * time.Second

	wireGuardPort = 51820
	// nameServer is Mullvad's resolver inside every tunnel.
	nameServer = "10.64.0.1"
)

// Relays is the relay list. Only the entry that is asked for is checked, so that a bad one spoils no other.
type Relays struct{ entries []entry }

type entry struct {
	Hostname string `json:"hostname"`
	Type     string `json:"type"`
	Active   bool   `json:"active"`
	FQDN     string `json:"fqdn"`
	IPv4     string `json:"ipv4_addr_in"`
	IPv6     string `json:"ipv6_addr_in"`
	Pubkey   string `json:"pubkey"`
}

// Fetch downloads the relay list.
func Fetch(ctx context.Context, listURL string) (relays Relays, err error) {
	if listURL, err = entities.ParseServiceURL(listURL); err != nil {
		return relays, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, listURL, nil)
	if err != nil {
		return relays, err
	}
	response, err := (&http.Client{Timeout: timeout, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return relays, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return relays, fmt.Errorf("%s answered HTTP %d", listURL, response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxListSize+1))
	switch {
	case err != nil:
		return relays, fmt.Errorf("%s: %w", listURL, err)
	case len(body) > maxListSize:
		return relays, fmt.Errorf("%s is larger than the limit of %d MiB", listURL, maxListSize>>20)
	}
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(body), "\ufeff")), &relays.entries); err != nil {
		return Relays{}, fmt.Errorf("%s is not a list of relays: %w", listURL, err)
	}
	return relays, nil
}

// checkRedirect keeps the list under TLS: whoever can change it chooses where the tunnel ends.
func checkRedirect(next *http.Request, via []*http.Request) error {
	switch {
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects away from https")
	case len(via) >= 10:
		return errors.New("it redirects too often")
	}
	return nil
}

// A Relay is what it takes to reach one WireGuard relay.
type Relay struct {
	PublicKey string `json:"publicKey"`
	// Endpoints are its name, its IPv4 address and its IPv6 address, as far as it has them.
	Endpoints []entities.L4Endpoint `json:"endpoints"`
}

// Find returns an active WireGuard relay by its host name or its full name.
func (r Relays) Find(hostname string) (relay Relay, err error) {
	i := slices.IndexFunc(r.entries, func(e entry) bool {
		return strings.EqualFold(e.Hostname, hostname) || strings.EqualFold(e.FQDN, hostname)
	})
	if i < 0 {
		return relay, fmt.Errorf("it is not among the %d in the list; set hostname to one such as se-got-wg-001", len(r.entries))
	}
	found := r.entries[i]
	switch {
	case found.Type != "wireguard":
		return relay, fmt.Errorf("its type is %.40q, and not wireguard", found.Type)
	case !found.Active:
		return relay, errors.New("it is not active; choose another, or wait until it is back")
	}
	key, err := wireguard.ParseKey(found.Pubkey)
	if err != nil {
		return relay, fmt.Errorf("its pubkey in the list: %w", err)
	}
	relay.PublicKey = key.Base64()
	for _, text := range []string{found.FQDN, found.IPv4, found.IPv6} {
		if text == "" {
			continue
		}
		host, err := entities.ParseL3Endpoint(text)
		if err != nil {
			return Relay{}, fmt.Errorf("its address in the list: %w", err)
		}
		relay.Endpoints = append(relay.Endpoints, host.WithPort(wireGuardPort, entities.UDP))
	}
	if len(relay.Endpoints) == 0 {
		return Relay{}, errors.New("the list gives it no address")
	}
	return relay, nil
}

// Peer returns the relay as a peer that takes all traffic of the network's families. No network means IPv4 alone.
func (r Relay) Peer(name string, network *entities.WireGuardNetwork, includeDNS bool) (entities.WireGuardPeer, error) {
	peer := entities.WireGuardPeer{Name: name, Network: network, PublicKey: r.PublicKey, Endpoints: r.Endpoints}
	if network == nil || network.IPv4 {
		peer.AllowedIPs = []string{"0.0.0.0/0"}
	} else if includeDNS {
		return peer, fmt.Errorf("includeDns needs a network with ipv4, as Mullvad's name server is %s", nameServer)
	}
	if includeDNS {
		// Its own route keeps it in the tunnel when private addresses are excluded.
		peer.DNS, peer.AllowedIPs = []string{nameServer}, append(peer.AllowedIPs, nameServer)
	}
	if network != nil && network.IPv6 {
		peer.AllowedIPs = append(peer.AllowedIPs, "::/0")
	}
	return peer, nil
}
