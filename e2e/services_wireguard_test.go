package e2e_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/internal/stacktest"
	"github.com/metrostate-io/metrostate/internal/testenv"
	"github.com/metrostate-io/metrostate/units/wireguard"
)

const wgHint = "install the Debian package wireguard-tools"

func wgNewKey() string {
	var key [32]byte
	_, _ = rand.Read(key[:])
	return base64.StdEncoding.EncodeToString(key[:])
}

// wgRelay is an entry of Mullvad's list.
func wgRelay(name, fqdn, key string, active bool) map[string]any {
	return map[string]any{
		"hostname": name, "fqdn": fqdn, "pubkey": key, "active": active,
		"type": "wireguard", "ipv4_addr_in": "192.0.2.1", "ipv6_addr_in": "2001:db8::1",
	}
}

// wgExpectStripped fails unless wg-quick reads the file, and finds these lines for wg in it. No interface is made.
func wgExpectStripped(t *testing.T, text string, want ...string) {
	t.Run("wg-quick strip", func(t *testing.T) {
		program := testenv.Program(t, "wg-quick", wgHint)
		if os.Geteuid() != 0 {
			t.Skip("wg-quick would call sudo, even to strip a file: run this test as root")
		}
		path := filepath.Join(t.TempDir(), "wg0.conf")
		must(t, os.WriteFile(path, []byte(text), 0o600))
		output, err := exec.CommandContext(t.Context(), program, "strip", path).CombinedOutput()
		must(t, err)
		expectEqual(t, "the lines", strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }), want)
	})
}

func TestAMullvadRelayBecomesAWireGuardFile(t *testing.T) {
	t.Parallel()
	wg := testenv.Program(t, "wg", wgHint)
	private, relayKey := wgNewKey(), wgNewKey()
	var downloads atomic.Int32
	list := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_ = json.NewEncoder(w).Encode([]map[string]any{
			wgRelay("xx-wg-1", "xx-wg-1.relays.test", relayKey, true),
			wgRelay("xx-asleep", "xx-asleep.relays.test", relayKey, false),
			wgRelay("xx-bad-key", "xx-bad-key.relays.test", relayKey+"\n[Interface]\nPostUp = id", true),
			wgRelay("xx-bad-name", "a.test:1\n[Interface]\nPostUp = id #", relayKey, true),
		})
	}))
	t.Cleanup(list.Close)
	s := stacktest.New(t, "RELAYS="+list.URL, "WG_KEY="+private)
	const graph = `version: 1
units:
  net: {type: wireguard.network, args: {ipv6: true}}
  xx-wg-1:
    type: mullvad.peer
    args: {relayListUrl: "${env:RELAYS}"}
    inputs: {network: net.network}
  spare:
    type: mullvad.peer
    args: {relayListUrl: "${env:RELAYS}", hostname: XX-WG-1}
  tunnel:
    type: wireguard.config
    args: {addresses: [10.64.7.7/32, "fc00:bbbb::7/128"]}
    secrets: {privateKey: "${env:WG_KEY}"}
    inputs: {peers: xx-wg-1.peer}
outputs:
  config: tunnel.config
  peer: xx-wg-1.peer
`
	s.Graph(graph)
	transcript := s.Run("up", "--skip-preview").Text
	expectEqual(t, "downloads of the list", downloads.Load(), 1)
	transcript += s.Run("up", "--skip-preview", "--refresh", "--expect-no-changes").Text
	s.Run("stack", "export").Lacks("xx-asleep")

	outputs := stacktest.JSON[struct {
		Config entities.WireGuardConfig
		Peer   entities.WireGuardPeer
	}](s, "stack", "output", "--json", "--show-secrets")
	expectEqual(t, "the peer's network", outputs.Peer.Network, &entities.WireGuardNetwork{Backend: entities.WireGuard, IPv4: true, IPv6: true})
	pubkey := exec.CommandContext(t.Context(), wg, "pubkey")
	pubkey.Stdin = strings.NewReader(private)
	public, err := pubkey.Output()
	must(t, err)
	expectEqual(t, "the public key", outputs.Config.PublicKey+"\n", string(public))
	if want := "Address = 10.64.7.7/32, fc00:bbbb::7/128\nDNS = 10.64.0.1\n"; !strings.Contains(outputs.Config.Text, want) {
		t.Errorf("the file lacks %q:\n%s", want, outputs.Config.Text)
	}
	wgExpectStripped(t, outputs.Config.Text, "[Interface]", "PrivateKey = "+private, "[Peer]", `# "xx-wg-1"`, "PublicKey = "+relayKey,
		"AllowedIPs = 0.0.0.0/0, 10.64.0.1/32, ::/0", "Endpoint = xx-wg-1.relays.test:51820")

	for name, reason := range map[string]string{"xx-asleep": "it is not active", "xx-bad-key": "its pubkey", "xx-bad-name": "its address"} {
		s.Graph(graph, "xx-wg-1", name)
		transcript += s.Fail("preview").Has(`relay "` + name + `": ` + reason).Text
	}
	s.ExpectNoSecrets(transcript, private)
}

func TestAWireGuardFileFromGoIsSecretAndHasNoForeignLine(t *testing.T) {
	t.Parallel()
	private, preshared, peerKey := wgNewKey(), wgNewKey(), wgNewKey()
	s := stacktest.New(t)
	stack := s.Inline(func(ctx *pulumi.Context) error {
		tunnel, err := wireguard.NewConfig(ctx, "tunnel", &wireguard.ConfigArgs{
			Addresses: pulumi.ToStringArray([]string{"10.9.0.1/24"}), ListenPort: pulumi.Int(51820), PrivateKey: pulumi.String(private),
			Peers: contract.Known([]entities.WireGuardPeer{{
				Name: "phone\n[Interface]\nPostUp = id", PublicKey: peerKey, PresharedKey: preshared, Address: "10.9.0.2",
			}}),
		})
		if err == nil {
			ctx.Export("config", tunnel.Config)
		}
		return err
	})
	result, err := stack.Up(t.Context())
	must(t, err)
	s.ExpectNoSecrets(result.StdOut+result.StdErr, private, preshared)
	wgExpectStripped(t, stacktest.StackOutput[entities.WireGuardConfig](s, "config").Text,
		"[Interface]", "PrivateKey = "+private, "ListenPort = 51820", "[Peer]", `# "phone\n[Interface]\nPostUp = id"`,
		"PublicKey = "+peerKey, "PresharedKey = "+preshared, "AllowedIPs = 10.9.0.2/32")
}
