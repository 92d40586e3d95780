package entities

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// MaxEndpointLength bounds, in bytes, a name or an endpoint as it is typed. The longest name in Unicode takes less.
const MaxEndpointLength = 1100

// ParseL3Endpoint parses a host name or an IP address. A port is an error.
func ParseL3Endpoint(text string) (L3Endpoint, error) { return ParseEndpoint[L3Endpoint](text) }

// ParseL4Endpoint parses [tcp://|udp://]host:port. The protocol defaults to TCP.
func ParseL4Endpoint(text string) (L4Endpoint, error) { return ParseEndpoint[L4Endpoint](text) }

// ParseEndpoint parses an endpoint that must be of level E.
func ParseEndpoint[E Endpoint](text string) (E, error) {
	var none E
	e, err := ParseAnyEndpoint(text)
	if err != nil {
		return none, err
	}
	_, needsPort := any(none).(L4Endpoint)
	switch {
	case needsPort && e.Port == 0 && e.Type == IPv6:
		return none, fmt.Errorf("endpoint %q needs a port, with the address in brackets: [address]:port", text)
	case needsPort && e.Port == 0:
		return none, fmt.Errorf("endpoint %q needs a port, as in host:443", text)
	case !needsPort && e.Port != 0:
		return none, fmt.Errorf("endpoint %q must be a host alone, without a port", text)
	}
	return narrow[E](e), nil
}

// ParseAnyEndpoint parses an endpoint whose port is optional. Without one, Port and Protocol are zero.
func ParseAnyEndpoint(text string) (L4Endpoint, error) {
	if strings.Contains(text, "@") {
		return L4Endpoint{}, errors.New("an endpoint has no user name or password") // The text is not quoted, as it may hold one.
	}
	e, err := parseEndpoint(strings.TrimSpace(text))
	if err != nil {
		return L4Endpoint{}, fmt.Errorf("endpoint %.300q: %w", text, err)
	}
	return e, nil
}

func parseEndpoint(text string) (L4Endpoint, error) {
	var protocol Protocol
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		protocol, text = Protocol(strings.ToLower(scheme)), rest
		if protocol != TCP && protocol != UDP {
			return L4Endpoint{}, errors.New("the only schemes are tcp:// and udp://")
		}
	}
	if strings.Contains(text, "/") {
		return L4Endpoint{}, errors.New("a path or a prefix length is not part of an endpoint")
	}
	if host, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return L4Endpoint{}, errors.New("the port must be a number from 1 to 65535")
		}
		if text[0] == '[' {
			host = "[" + host + "]"
		}
		l3, err := parseHost(host)
		return l3.WithPort(int(number), cmp.Or(protocol, TCP)), err
	}
	if protocol != "" {
		return L4Endpoint{}, errors.New("a protocol needs a port")
	}
	l3, err := parseHost(text)
	return L4Endpoint{L3Endpoint: l3}, err
}

func parseHost(host string) (L3Endpoint, error) {
	if strings.ContainsAny(host, "[]:") {
		if host[0] == '[' && strings.HasSuffix(host, "]") {
			host = host[1 : len(host)-1]
		}
		addr, err := netip.ParseAddr(host)
		if err != nil || addr.Is4() || addr.Zone() != "" {
			return L3Endpoint{}, errors.New("not a valid IPv6 address")
		}
		return addressEndpoint(addr)
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return addressEndpoint(addr)
	}
	name, err := canonicalName(host, hostLabel)
	return L3Endpoint{Type: Hostname, Hostname: name, Visibility: Public}, err
}

var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

func addressEndpoint(addr netip.Addr) (L3Endpoint, error) {
	addr = addr.Unmap()
	e := L3Endpoint{Type: IPv6, Address: addr.String(), Visibility: Public}
	if addr.Is4() {
		e.Type = IPv4
	}
	switch {
	case addr.IsUnspecified(), addr.IsMulticast():
		return L3Endpoint{}, errors.New("an unspecified or multicast address is not a destination")
	case addr.IsLoopback(), addr.IsLinkLocalUnicast():
		e.Visibility = Internal
	case addr.IsPrivate(), sharedAddressSpace.Contains(addr):
		e.Visibility = External
	}
	return e, nil
}

var (
	hostLabel   = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`)
	recordLabel = regexp.MustCompile(`^_?[a-z0-9]([a-z0-9_-]*[a-z0-9])?$`)
	toASCII     = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	errLongName = errors.New("a name has at most 253 characters")
)

// namePunctuation has the dots of other scripts, and the signs that RFC 5892 allows inside a label.
const namePunctuation = "\u3002\uff0e\uff61" + "\u00b7\u0375\u05f3\u05f4\u06fd\u06fe\u0f0b\u30fb"

// ParseHostname returns a host name in canonical form: lower case, ASCII, with no trailing dot.
func ParseHostname(text string) (string, error) { return parseName(text, hostLabel) }

// ParseRecordName is [ParseHostname] for the name of a DNS record, which may hold underscores.
func ParseRecordName(text string) (string, error) { return parseName(text, recordLabel) }

func parseName(text string, label *regexp.Regexp) (string, error) {
	name, err := canonicalName(strings.TrimSpace(text), label)
	if err != nil {
		return "", fmt.Errorf("name %.300q: %w", text, err)
	}
	return name, nil
}

func canonicalName(text string, validLabel *regexp.Regexp) (string, error) {
	if len(text) > MaxEndpointLength { // The time to encode a label grows with the square of its length.
		return "", errLongName
	}
	for _, r := range text {
		// The library would encode the curly quotes and dashes of a word processor as a part of the name.
		if r > unicode.MaxASCII && (unicode.IsPunct(r) || unicode.IsSymbol(r)) && !strings.ContainsRune(namePunctuation, r) {
			return "", fmt.Errorf("%#U cannot be in a name", r)
		}
	}
	name, err := toASCII.ToASCII(text)
	if err != nil {
		return "", errors.New("not a valid international name")
	}
	name = strings.TrimSuffix(name, ".")
	switch {
	case name == "":
		return "", errors.New("it is empty")
	case len(name) > 253:
		return "", errLongName
	}
	labels := strings.Split(strings.TrimPrefix(name, "*."), ".")
	for _, label := range labels {
		if len(label) > 63 || !validLabel.MatchString(label) {
			return "", fmt.Errorf("label %q must be 1 to 63 letters, digits and inner hyphens", label)
		}
	}
	if strings.Trim(labels[len(labels)-1], "0123456789") == "" {
		return "", errors.New("a name cannot end in a number, and an IPv4 address is four numbers up to 255 without leading zeros")
	}
	return name, nil
}

// APIEndpoint returns the host and port of a Kubernetes API server's URL.
func APIEndpoint(server string) (L4Endpoint, error) {
	u, err := url.Parse(strings.TrimSpace(server))
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		// The text is not quoted: a URL can hold a password.
		return L4Endpoint{}, errors.New("the API server's address must be a URL such as https://host:6443")
	}
	port := cmp.Or(u.Port(), map[string]string{"https": "443", "http": "80"}[u.Scheme])
	return ParseL4Endpoint(net.JoinHostPort(u.Hostname(), port))
}
