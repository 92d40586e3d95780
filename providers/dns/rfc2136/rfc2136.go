// Package rfc2136 is the DNS backend for servers that take dynamic updates signed with TSIG, such as BIND and Knot.
// It needs TCP, and a key that may query the zone and update each name and its mark. It makes no zone transfer.
package rfc2136

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	wire "github.com/miekg/dns"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

type backend struct {
	server, zone string
	// keyName and algorithm are fully qualified.
	keyName, algorithm, secret string
	// The timeouts bound the wait for a connection or for each answer. Servers are slow to store a large set.
	queryTimeout, updateTimeout time.Duration
}

// New checks a provider's settings and resolves its secret. It does not contact the server.
func New(provider entities.DNSProvider) (dns.Backend, error) {
	settings := provider.ImplRef.Data
	b := &backend{queryTimeout: 10 * time.Second, updateTimeout: time.Minute}
	var errs [5]error
	b.server, errs[0] = ServerAddress(settings.Server)
	if b.zone, errs[1] = entities.ParseRecordName(provider.Domain); errs[1] != nil {
		errs[1] = fmt.Errorf("zone: %w", errs[1])
	}
	b.keyName = wire.CanonicalName(strings.TrimSpace(settings.KeyName))
	if _, ok := wire.IsDomainName(b.keyName); !ok || b.keyName == "." {
		errs[2] = errors.New("keyName must be the name of a TSIG key, as the server knows it")
	}
	b.algorithm = wire.CanonicalName(strings.TrimSpace(string(cmp.Or(settings.KeyAlgorithm, entities.HMACSHA256))))
	if known := entities.HMACSHA256.Values(); !slices.Contains(known, entities.TSIGAlgorithm(relative(b.algorithm))) {
		errs[3] = fmt.Errorf("keyAlgorithm %q is not one of %v", settings.KeyAlgorithm, known)
	}
	b.secret, errs[4] = resolveSecret(settings.KeySecret)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return b, nil
}

// ServerAddress returns a name server's address as canonical host:port. The port defaults to 53.
func ServerAddress(text string) (string, error) {
	e, err := entities.ParseAnyEndpoint(text)
	if err != nil {
		return "", fmt.Errorf("server: %w", err)
	}
	if e.Protocol == entities.UDP {
		return "", fmt.Errorf("server %q: updates are sent over TCP, so leave out udp://", text)
	}
	e.Port = cmp.Or(e.Port, 53)
	return e.String(), nil
}

func resolveSecret(secret entities.Secret) (string, error) {
	text, err := secrets.Resolve(secret)
	if err != nil {
		return "", fmt.Errorf("keySecret: %w", err)
	}
	// Key generators break long secrets with spaces.
	text = strings.Join(strings.Fields(text), "")
	if key, err := base64.StdEncoding.DecodeString(text); err != nil || len(key) == 0 {
		return "", errors.New("keySecret must be the TSIG key's secret alone, in base64, without quotes or the rest of a key file")
	}
	return text, nil
}

func (b *backend) Limits() dns.Limits {
	return dns.Limits{Zone: b.zone, DefaultTTL: 300, MinTTL: 1, MaxTTL: math.MaxInt32}
}

// relative drops a name's trailing dot, unless that is all there is.
func relative(name string) string { return cmp.Or(strings.TrimSuffix(name, "."), ".") }
