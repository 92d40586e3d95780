package entities

import (
	"fmt"
	"slices"
	"strings"
)

// DNSProvider is a DNS zone and the means to write to it.
type DNSProvider struct {
	// ID tells this provider from others of the same zone.
	ID string `json:"id"`
	// Domain is the zone's name.
	Domain string `json:"domain"`
	// ImplRef names the backend that writes the records, and its settings.
	ImplRef DNSImplementation `json:"implRef"`
}

func (DNSProvider) EntityMeta() Meta { return Meta{"dns.provider", "#ff7043"} }

// DNSImplementation names a DNS backend and its settings.
type DNSImplementation struct {
	// Package is the backend.
	Package DNSBackend `json:"package"`
	// Data holds the backend's settings.
	Data DNSSettings `json:"data"`
}

// DNSBackend is a way of writing DNS records.
type DNSBackend string

const (
	RFC2136    DNSBackend = "rfc2136"
	Cloudflare DNSBackend = "cloudflare"
)

func (DNSBackend) Values() []DNSBackend { return []DNSBackend{RFC2136, Cloudflare} }

// DNSSettings holds the settings of a DNS backend.
type DNSSettings struct {
	// Server is the primary name server, as host:port.
	Server string `json:"server,omitzero"`
	// KeyName is the name of the TSIG key.
	KeyName string `json:"keyName,omitzero"`
	// KeyAlgorithm is the algorithm of the TSIG key.
	KeyAlgorithm TSIGAlgorithm `json:"keyAlgorithm,omitzero"`
	// KeySecret is the TSIG key, in base64.
	KeySecret Secret `json:"keySecret,omitzero"`

	// ZoneID is Cloudflare's id of the zone.
	ZoneID string `json:"zoneId,omitzero"`
	// APIURL is the address of Cloudflare's API.
	APIURL string `json:"apiUrl,omitzero"`
	// APIToken is the Cloudflare API token.
	APIToken Secret `json:"apiToken,omitzero"`
}

// TSIGAlgorithm is the algorithm that signs DNS updates.
type TSIGAlgorithm string

const (
	HMACSHA1   TSIGAlgorithm = "hmac-sha1"
	HMACSHA224 TSIGAlgorithm = "hmac-sha224"
	HMACSHA256 TSIGAlgorithm = "hmac-sha256"
	HMACSHA384 TSIGAlgorithm = "hmac-sha384"
	HMACSHA512 TSIGAlgorithm = "hmac-sha512"
)

func (TSIGAlgorithm) Values() []TSIGAlgorithm {
	return []TSIGAlgorithm{HMACSHA256, HMACSHA384, HMACSHA512, HMACSHA224, HMACSHA1}
}

// RecordType is a type of DNS record.
type RecordType string

const (
	RecordA     RecordType = "A"
	RecordAAAA  RecordType = "AAAA"
	RecordCNAME RecordType = "CNAME"
	RecordMX    RecordType = "MX"
	RecordTXT   RecordType = "TXT"
)

func (RecordType) Values() []RecordType {
	return []RecordType{RecordA, RecordAAAA, RecordCNAME, RecordMX, RecordTXT}
}

// DNSRecord is one record of a name.
type DNSRecord struct {
	// Type is the record's type.
	Type RecordType `json:"type"`
	// Value is an address, a host name without a trailing dot, or unquoted text.
	Value string `json:"value"`
	// Priority is the preference of an MX record.
	Priority int `json:"priority,omitzero" min:"0" max:"65535"`
}

// ProvidersFor returns the providers of the closest zone that holds a name.
func ProvidersFor(name string, providers []DNSProvider) ([]DNSProvider, error) {
	var closest []DNSProvider
	var zones []string
	longest := 0
	for _, p := range providers {
		zone := strings.ToLower(strings.TrimSuffix(p.Domain, "."))
		zones = append(zones, zone)
		if !strings.HasSuffix("."+name, "."+zone) || len(zone) < longest {
			continue
		}
		if len(zone) > longest {
			closest, longest = nil, len(zone)
		}
		if !slices.ContainsFunc(closest, func(other DNSProvider) bool { return other.ID == p.ID }) {
			closest = append(closest, p)
		}
	}
	if len(closest) == 0 {
		return nil, fmt.Errorf("no DNS provider serves %s; the zones wired in are [%s]", name, strings.Join(zones, ", "))
	}
	return closest, nil
}

// RecordsFor returns the records that point a name at its targets: one for each distinct address or,
// when there is no address, a CNAME to the only other host name.
func RecordsFor(name string, targets []L3Endpoint) ([]DNSRecord, error) {
	var addresses []DNSRecord
	var hostnames []string
	for _, target := range DedupEndpoints(targets) {
		switch {
		case target.Type == IPv4:
			addresses = append(addresses, DNSRecord{Type: RecordA, Value: target.Address})
		case target.Type == IPv6:
			addresses = append(addresses, DNSRecord{Type: RecordAAAA, Value: target.Address})
		case target.Hostname != name:
			hostnames = append(hostnames, target.Hostname)
		}
	}
	switch {
	case len(addresses) > 0:
		return addresses, nil
	case len(hostnames) == 0:
		return nil, fmt.Errorf("%s has no target other than itself", name)
	case len(hostnames) > 1:
		return nil, fmt.Errorf("%s can be an alias of only one host name, but its targets are %s", name, strings.Join(hostnames, ", "))
	case strings.HasPrefix(hostnames[0], "*"):
		return nil, fmt.Errorf("%s cannot be an alias of the wildcard %s", name, hostnames[0])
	}
	return []DNSRecord{{Type: RecordCNAME, Value: hostnames[0]}}, nil
}

// NameEndpoints gives a list of endpoints a canonical DNS name. It returns the list with the name patched in,
// and the hosts that the name must point at. Without a name it returns the list as it is, and no targets.
func NameEndpoints[E Endpoint](list []E, name string, filter []Visibility, mode PatchMode) (named []E, targets []L3Endpoint, err error) {
	if name == "" {
		return list, nil, nil
	}
	for _, target := range FilterEndpoints(list, filter) {
		e := widen(target)
		targets = append(targets, e.L3Endpoint)
		e.L3Endpoint = L3Endpoint{Type: Hostname, Hostname: name, Visibility: e.Visibility}
		named = append(named, narrow[E](e))
	}
	switch {
	case len(list) == 0:
		return nil, nil, fmt.Errorf("%s would point at nothing, as there are no endpoints; its records are left as they are", name)
	case len(targets) == 0:
		return nil, nil, fmt.Errorf("%s would point at nothing, as the filter keeps %v and the endpoints are %v; its records are left as they are",
			name, filter, Visibilities(list))
	}
	named, err = PatchEndpoints(list, mode, nil, named)
	return named, targets, err
}
