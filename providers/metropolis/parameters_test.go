package metropolis_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/netpb"
	"github.com/metrostate-io/metrostate/sandbox"
)

var founding = metropolis.Founding{Domain: "a.test", TPMMode: "best-effort", StoragePolicy: "needs-insecure"}

func binaryOf(t *testing.T) func(entities.NodeParameters, error) []byte {
	return func(parameters entities.NodeParameters, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		binary, err := base64.StdEncoding.DecodeString(parameters.UserData)
		if err != nil {
			t.Fatal(err)
		}
		return binary
	}
}

func generatedKey(t *testing.T) entities.Secret {
	key, err := metropolis.GenerateOwnerKey()
	if err != nil {
		t.Fatal(err)
	}
	if block, _ := pem.Decode(key); block.Type != "METROPOLIS INITIAL OWNER PRIVATE KEY" || len(block.Bytes) != 64 {
		t.Fatalf("a %s of %d bytes is not metroctl's format", block.Type, len(block.Bytes))
	}
	return entities.Secret(key)
}

// If these bytes change, an upgrade of metrostate replaces its users' machines.
func TestParametersKeepTheirBytes(t *testing.T) {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, ed25519.SeedSize))
	text := string(pem.EncodeToMemory(&pem.Block{Type: "METROPOLIS INITIAL OWNER PRIVATE KEY", Bytes: key}))
	machine := metropolis.Machine{Labels: map[string]string{"b": "", "a": "1"}}
	const labels = "220d" + "0a060a0161120131" + "0a030a0162"

	want := "0a3f" + "0a20" + hex.EncodeToString(key[32:]) + "1a0c" + "0802" + "1004" + "2206612e74657374" + labels
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", " \r\n")} {
		if got := hex.EncodeToString(binaryOf(t)(founding.Parameters(entities.Secret(saved), machine))); got != want {
			t.Errorf("bootstrap parameters are\n%s, want\n%s", got, want)
		}
	}
	invitation := metropolis.Invitation{Ticket: "AQI=", CA: "Aw==", Members: map[string]string{"y": "::2", "x": "::1"}}
	want = "1230" + "0a18" + "0a0a12050a033a3a311a0178" + "0a0a12050a033a3a321a0179" + "12020102" + "1a0103" + labels
	if got := hex.EncodeToString(binaryOf(t)(invitation.Parameters(machine))); got != want {
		t.Errorf("join parameters are\n%s, want\n%s", got, want)
	}
}

func networkOf(t *testing.T, text string) (network entities.MachineNetwork) {
	if err := json.Unmarshal([]byte(text), &network); err != nil {
		t.Fatal(err)
	}
	return network
}

func TestNetworkInParameters(t *testing.T) {
	network := networkOf(t, `{"nameservers": [" 192.0.2.53"], "interfaces": [
		{"name": "a", "mac": "52-54-00-AB-CD-EF"}, {"name": "b", "driver": "igb", "index": 1},
		{"name": "bond0", "bond": {"members": ["a", "b"], "mode": "lacp"}, "mtu": 9000, "ipv6Autoconfig": true},
		{"name": "lan", "vlan": {"parent": "bond0", "id": 7}, "addresses": ["192.0.2.5/24", "2001:DB8::5"],
		 "routes": [{"destination": "0.0.0.0/0", "gateway": "192.0.2.1", "metric": 5}]}]}`)
	var got apipb.NodeParameters
	var want netpb.Net
	if err := errors.Join(
		proto.Unmarshal(binaryOf(t)(founding.Parameters(generatedKey(t), metropolis.Machine{Network: network})), &got),
		prototext.Unmarshal([]byte(`nameserver {ip: "192.0.2.53"}
			interface {name: "a" device {hardware_address: "52:54:00:ab:cd:ef"}} interface {name: "b" device {driver: "igb" index: 1}}
			interface {name: "bond0" bond {member_interface: ["a", "b"] lacp {}} mtu: 9000 ipv6_autoconfig {}}
			interface {name: "lan" vlan {parent: "bond0" id: 7} address: ["192.0.2.5/24", "2001:db8::5/128"]
				route {destination: "0.0.0.0/0" gateway_ip: "192.0.2.1" metric: 5}}`), &want),
	); err != nil || !proto.Equal(got.NetworkConfig, &want) {
		t.Errorf("got %v, want %v: %v", got.NetworkConfig, &want, err)
	}

	const card = `{"name": "a", "driver": "igb", "dhcp": true`
	for interfaces, want := range map[string]string{
		`{"name": "a", "dhcp": true}`:                                           "exactly one of",
		`{"name": "a/b", "driver": "igb"}`:                                      "the name must be",
		`{"name": "a", "mac": "52:54"}`:                                         "hardware address",
		`{"name": "a", "driver": "igb", "addresses": ["fd00::1"]}`:              "would report no address",
		card + `, "vlan": {"parent": "a", "id": 1}}`:                            "exactly one of",
		card + `, "addresses": ["192.0.2.5/33"]}`:                               "must be an IP address",
		card + `, "routes": [{"destination": "192.0.2.5/24"}]}`:                 "192.0.2.0/24",
		card + `, "routes": [{"destination": "::/0", "gateway": "192.0.2.1"}]}`: "both be IPv4",
		card + `}, ` + card + `}`:                                               "two interfaces",
		card + `}, {"name": "v", "vlan": {"parent": "v", "id": 1}}`:             "the parent",
		card + `}, {"name": "b", "bond": {"members": ["a", "c"]}}`:              `the member "c"`,
	} {
		if err := metropolis.CheckNetwork(networkOf(t, `{"interfaces": [`+interfaces+`]}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", interfaces, err, want)
		}
	}
}

func TestClaim(t *testing.T) {
	box, err := sandbox.Start(t.Context(), sandbox.Options{Empty: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = box.Close() }()
	key, first := generatedKey(t), box.Endpoints()[0]
	claim := func(ctx context.Context, key entities.Secret, ca string, waiting func(metropolis.Attempt), endpoints ...string) (*metropolis.Credentials, error) {
		claimant, err := metropolis.NewClaimant(entities.MetropolisConnection{Endpoints: endpoints, Proxy: box.Proxy(), OwnerKey: key, CAFingerprint: ca})
		if err != nil {
			t.Fatal(err)
		}
		return claimant.Claim(ctx, waiting)
	}

	brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := claim(brief, key, "", nil, first); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), first) {
		t.Errorf("with no machine: %v", err)
	}

	// The machine boots only once it has been missed, and the other address never answers.
	boot := sync.OnceFunc(func() {
		if _, err := box.Boot(binaryOf(t)(founding.Parameters(key, metropolis.Machine{})), sandbox.Machine{NoTPM: true}); err != nil {
			t.Fatal(err)
		}
	})
	credentials, err := claim(t.Context(), key, "", func(metropolis.Attempt) { boot() }, "127.0.0.250", first)
	if err != nil || !credentials.CA().Equal(box.CA()) {
		t.Fatalf("got %v: %v", credentials, err)
	}
	client, err := metropolis.Dial(t.Context(), metropolis.Config{Endpoints: []string{first}, Proxy: box.Proxy(), Credentials: credentials})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if info, err := client.Info(t.Context()); err != nil || info.Domain != "a.test" {
		t.Errorf("got %+v: %v", info, err)
	}

	// Neither of these has a deadline: waiting would not help.
	if _, err := claim(t.Context(), generatedKey(t), "", nil, first); err == nil || !strings.Contains(err.Error(), "not the owner") {
		t.Errorf("with another key: %v", err)
	}
	if _, err := claim(t.Context(), key, strings.Repeat("0", 64), nil, first); !errors.Is(err, metropolis.ErrDifferentCluster) {
		t.Errorf("with another CA named: %v", err)
	}
}
