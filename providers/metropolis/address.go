package metropolis

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

const portSOCKS allocs.Port = 1080

var (
	schemePattern = regexp.MustCompile(`^([a-z][a-z0-9+.-]*)://`)
	// The last label starts with a letter or has one, so that a mistyped IP address is no host name.
	hostPattern = regexp.MustCompile(`^([a-z0-9_-]{1,63}\.)*[0-9_-]*[a-z][a-z0-9_-]*\.?$`)
)

// ParseAddress turns an endpoint as people type it into host:port, without
// dialling. It takes a host name or an IP address, with or without a port,
// brackets, a scheme and surrounding space. The default port is the curator's.
func ParseAddress(text string) (string, error) {
	_, address, err := parseAddress(text, allocs.PortCuratorService)
	if err != nil {
		return "", fmt.Errorf("endpoint %w", err)
	}
	return address, nil
}

// parseProxy returns a SOCKS5 proxy's host:port, or "" for no proxy.
func parseProxy(text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	scheme, address, err := parseAddress(text, portSOCKS)
	if err != nil {
		return "", fmt.Errorf("proxy %w", err)
	}
	if scheme != "" && scheme != "socks5" && scheme != "socks5h" {
		return "", fmt.Errorf("proxy %q: only SOCKS5 is supported, not %s", text, scheme)
	}
	return address, nil
}

func parseAddress(text string, defaultPort allocs.Port) (scheme, address string, err error) {
	if strings.Contains(text, "@") {
		return "", "", errors.New("must not contain a user name or password") // so the text is not echoed
	}
	rest := secrets.Trim(text)
	switch {
	case rest == "":
		return "", "", errors.New("is empty")
	case len(text) > entities.MaxEndpointLength:
		return "", "", fmt.Errorf("%.80q...: it is too long for a host and a port", text)
	}
	if match := schemePattern.FindStringSubmatch(strings.ToLower(rest)); match != nil {
		scheme, rest = match[1], rest[len(match[0]):]
	}
	rest = strings.TrimSuffix(rest, "/")

	host, port := rest, defaultPort
	if h, p, err := net.SplitHostPort(rest); err == nil {
		number, err := strconv.ParseUint(p, 10, 16)
		if err != nil || number == 0 {
			return "", "", fmt.Errorf("%q: the port must be a number from 1 to 65535", text)
		}
		host, port = h, allocs.Port(number)
	} else if strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]") {
		host = rest[1 : len(rest)-1]
	}

	if ip, err := netip.ParseAddr(host); err == nil {
		return scheme, port.On(ip.Unmap().String()), nil
	}
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		if host, err = entities.ParseHostname(host); err != nil {
			return "", "", err
		}
	}
	host = strings.ToLower(host)
	if len(host) > 254 || !hostPattern.MatchString(host) {
		return "", "", fmt.Errorf("%q: expected one host name or IP address, with an optional port", text)
	}
	return scheme, port.On(host), nil
}
