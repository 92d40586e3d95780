package entities

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"
)

// ParseServiceURL checks the address of a web service whose answers are trusted, or that is sent a secret.
// Its errors do not repeat the text, which may hold a password.
func ParseServiceURL(text string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return "", errors.New("it must be a URL that starts with https://")
	}
	address, _ := netip.ParseAddr(u.Hostname())
	switch {
	case u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		return "", errors.New("the URL must have no user, password, query or fragment")
	case u.Scheme == "http" && !address.IsLoopback() && !strings.EqualFold(u.Hostname(), "localhost"):
		return "", errors.New("the URL must start with https://, as http:// is safe only on loopback")
	}
	return u.String(), nil
}
