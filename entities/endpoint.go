package entities

import (
	"fmt"
	"net"
	"strconv"
)

// EndpointType says how an endpoint's host is written.
type EndpointType string

const (
	Hostname EndpointType = "hostname"
	IPv4     EndpointType = "ipv4"
	IPv6     EndpointType = "ipv6"
)

func (EndpointType) Values() []EndpointType { return []EndpointType{Hostname, IPv4, IPv6} }

// Visibility says who can reach an endpoint: the internet (public), a private network around the system
// (external), or only the system itself (internal).
type Visibility string

const (
	Public   Visibility = "public"
	External Visibility = "external"
	Internal Visibility = "internal"
)

// Values lists the visibilities from the widest to the narrowest.
func (Visibility) Values() []Visibility { return []Visibility{Public, External, Internal} }

// Protocol is a transport protocol.
type Protocol string

const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

func (Protocol) Values() []Protocol { return []Protocol{TCP, UDP} }

// L3Endpoint is a host: a name or an IP address.
type L3Endpoint struct {
	// Type says whether the host is a name or an address.
	Type EndpointType `json:"type"`
	// Hostname is the name in lower case, when the type is hostname.
	Hostname string `json:"hostname,omitzero"`
	// Address is the IP address in canonical form, when the type is ipv4 or ipv6.
	Address string `json:"address,omitzero"`
	// Visibility says who can reach the host.
	Visibility Visibility `json:"visibility"`
	// Metadata is free-form data that travels with the endpoint.
	Metadata map[string]string `json:"metadata,omitzero"`
}

func (L3Endpoint) EntityMeta() Meta { return Meta{"network.l3-endpoint", "#4caf50"} }

// Host returns the name or the address, without brackets.
func (e L3Endpoint) Host() string {
	if e.Type == Hostname {
		return e.Hostname
	}
	return e.Address
}

func (e L3Endpoint) String() string { return e.Host() }

// CIDR returns the address as a prefix that holds it alone.
func (e L3Endpoint) CIDR() (string, error) {
	switch e.Type {
	case IPv4:
		return e.Address + "/32", nil
	case IPv6:
		return e.Address + "/128", nil
	}
	return "", fmt.Errorf("%s is a name, and only an address has a prefix", e.Hostname)
}

// WithPort returns the service on this host at the given port.
func (e L3Endpoint) WithPort(port int, protocol Protocol) L4Endpoint {
	return L4Endpoint{L3Endpoint: e, Port: port, Protocol: protocol}
}

// L3 returns the endpoint's host.
func (e L3Endpoint) L3() L3Endpoint { return e }

// L4Endpoint is a service: a host, a port and a protocol.
type L4Endpoint struct {
	L3Endpoint
	// Port is the port number.
	Port int `json:"port" min:"1" max:"65535"`
	// Protocol is the transport protocol.
	Protocol Protocol `json:"protocol"`
}

func (L4Endpoint) EntityMeta() Meta { return Meta{"network.l4-endpoint", "#2196f3"} }

// String returns host:port, with an IPv6 address in brackets.
func (e L4Endpoint) String() string { return net.JoinHostPort(e.Host(), strconv.Itoa(e.Port)) }

// URL returns protocol://host:port.
func (e L4Endpoint) URL() string { return string(e.Protocol) + "://" + e.String() }

// Endpoint is either level of endpoint.
type Endpoint interface {
	L3Endpoint | L4Endpoint
	L3() L3Endpoint
	String() string
}

// widen lets one piece of code serve both levels: an L3 endpoint is an L4 one with no port.
func widen[E Endpoint](e E) L4Endpoint {
	if l4, ok := any(e).(L4Endpoint); ok {
		return l4
	}
	return L4Endpoint{L3Endpoint: e.L3()}
}

func narrow[E Endpoint](e L4Endpoint) E {
	if same, ok := any(e).(E); ok {
		return same
	}
	return any(e.L3Endpoint).(E)
}
