package entities

// WireGuardNetwork holds the settings that the peers of a WireGuard network share.
type WireGuardNetwork struct {
	// Backend is the implementation that the peers run.
	Backend WireGuardBackend `json:"backend"`
	// IPv4 says whether the network carries IPv4.
	IPv4 bool `json:"ipv4"`
	// IPv6 says whether the network carries IPv6.
	IPv6 bool `json:"ipv6"`
}

func (WireGuardNetwork) EntityMeta() Meta { return Meta{"wireguard.network", "#88171a"} }

// WireGuardBackend is an implementation of WireGuard.
type WireGuardBackend string

const (
	WireGuard WireGuardBackend = "wireguard"
	AmneziaWG WireGuardBackend = "amneziawg"
)

func (WireGuardBackend) Values() []WireGuardBackend { return []WireGuardBackend{WireGuard, AmneziaWG} }

// WireGuardPeer is the far end of a WireGuard tunnel.
type WireGuardPeer struct {
	// Name is the peer's name.
	Name string `json:"name"`
	// Network is the network that the peer belongs to.
	Network *WireGuardNetwork `json:"network,omitzero"`
	// PublicKey is the peer's public key, in base64.
	PublicKey string `json:"publicKey"`
	// Address is the peer's address inside the tunnel.
	Address string `json:"address,omitzero"`
	// AllowedIPs are the addresses and prefixes routed to the peer.
	AllowedIPs []string `json:"allowedIps"`
	// Endpoints are the addresses at which the peer listens.
	Endpoints []L4Endpoint `json:"endpoints"`
	// AllowedEndpoints are further hosts and services reached through the peer.
	AllowedEndpoints []HostOrService `json:"allowedEndpoints"`
	// ExcludedIPs are the addresses and prefixes that bypass the tunnel.
	ExcludedIPs []string `json:"excludedIps"`
	// DNS lists the name servers to use through the tunnel.
	DNS []string `json:"dns"`
	// PresharedKey is a key shared with the peer, in base64.
	PresharedKey string `json:"presharedKey,omitzero" secret:"true"`
	// PresharedKeyPart is the peer's half of a shared key: the two halves are XORed.
	PresharedKeyPart string `json:"presharedKeyPart,omitzero" secret:"true"`
	// ListenPort is the port on which the peer listens.
	ListenPort int `json:"listenPort,omitzero" min:"1" max:"65535"`
	// PersistentKeepalive is the keepalive interval in seconds. 0 is off.
	PersistentKeepalive int `json:"persistentKeepalive" min:"0" max:"65535"`
}

func (WireGuardPeer) EntityMeta() Meta { return Meta{"wireguard.peer", "#ab47bc"} }

// HostOrService is an endpoint of either level.
type HostOrService struct {
	L3Endpoint
	// Port is the port number of a service.
	Port int `json:"port,omitzero" min:"1" max:"65535"`
	// Protocol is the transport protocol of a service.
	Protocol Protocol `json:"protocol,omitzero"`
}

// WireGuardConfig is the configuration of one WireGuard interface.
type WireGuardConfig struct {
	// PublicKey is the interface's public key in base64, by which its peers must know it.
	PublicKey string `json:"publicKey"`
	// Text is the file for wg-quick. It holds the private key.
	Text string `json:"text" secret:"true"`
}

func (WireGuardConfig) EntityMeta() Meta { return Meta{"wireguard.config", "#c2185b"} }
