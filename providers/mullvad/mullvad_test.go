package mullvad

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
)

const (
	pubkey = "AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="
	good   = `{"hostname": "xx-wg-1", "type": "wireguard", "active": true, "fqdn": "xx-wg-1.relays.test",
		"ipv4_addr_in": "192.0.2.1", "ipv6_addr_in": "2001:DB8::1", "pubkey": "` + pubkey + `", "status_messages": []}`
)

func find(t *testing.T, status int, body, hostname string) (Relay, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	relays, err := Fetch(t.Context(), server.URL)
	if err != nil {
		return Relay{}, err
	}
	return relays.Find(hostname)
}

func TestFind(t *testing.T) {
	list := func(old, replacement string) string {
		return `[{"hostname": "other", "pubkey": null}, ` + strings.Replace(good, old, replacement, 1) + "]"
	}
	for _, c := range []struct {
		status               int
		body, hostname, want string
	}{
		{200, "\ufeff" + list("", ""), "XX-wg-1", "[xx-wg-1.relays.test:51820 192.0.2.1:51820 [2001:db8::1]:51820]} <nil>"},
		{200, list(`"2001:DB8::1"`, "null"), "xx-wg-1.relays.test", "192.0.2.1:51820]} <nil>"},
		{200, list("", ""), "xx-wg-2", "not among the 2"},
		{200, list("true", "false"), "xx-wg-1", "not active"},
		{200, list("wireguard", "bridge"), "xx-wg-1", `its type is "bridge"`},
		{200, list(pubkey, pubkey+`\nPostUp = id`), "xx-wg-1", "its pubkey"},
		{200, list("relays.test", `relays.test\nPostUp = id`), "xx-wg-1", "its address"},
		{503, list("", ""), "xx-wg-1", "HTTP 503"},
		{200, "<html>", "xx-wg-1", "not a list of relays"},
		{200, strings.Repeat(" ", maxListSize+1), "xx-wg-1", "limit of 16 MiB"},
	} {
		if got := fmt.Sprintln(find(t, c.status, c.body, c.hostname)); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %q", got, c.want)
		}
	}
}

func TestPeerRoutesTheNetworksFamilies(t *testing.T) {
	for _, c := range []struct {
		network *entities.WireGuardNetwork
		dns     bool
		want    string
	}{
		{nil, true, "[0.0.0.0/0 10.64.0.1] [10.64.0.1] <nil>"},
		{&entities.WireGuardNetwork{IPv4: true, IPv6: true}, false, "[0.0.0.0/0 ::/0] [] <nil>"},
		{&entities.WireGuardNetwork{IPv6: true}, false, "[::/0] [] <nil>"},
		{&entities.WireGuardNetwork{IPv6: true}, true, "includeDns needs a network with ipv4"},
	} {
		peer, err := Relay{}.Peer("exit", c.network, c.dns)
		if got := fmt.Sprintln(peer.AllowedIPs, peer.DNS, err); !strings.Contains(got, c.want) || peer.Network != c.network {
			t.Errorf("got %s in %v, want %s", got, peer.Network, c.want)
		}
	}
}
