// Package cloudflare is the DNS backend for zones hosted by Cloudflare. It needs an API token with the permissions
// Zone Read and DNS Edit.
package cloudflare

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
)

// automaticTTL leaves the TTL to Cloudflare. Every proxied record has it.
const automaticTTL = 1

type backend struct {
	*client
	zone string
	// records is the API's path to the zone's records.
	records string
}

// New checks a provider's settings and resolves its token. It does not contact the API.
func New(provider entities.DNSProvider) (dns.Backend, error) {
	settings := provider.ImplRef.Data
	if settings.ZoneID == "" {
		return nil, errors.New("zoneId must be Cloudflare's id of the zone")
	}
	zone, err := entities.ParseRecordName(provider.Domain)
	if err != nil {
		return nil, fmt.Errorf("zone: %w", err)
	}
	c, err := newClient(settings.APIURL, settings.APIToken)
	if err != nil {
		return nil, err
	}
	return &backend{c, zone, "/zones/" + url.PathEscape(settings.ZoneID) + "/dns_records"}, nil
}

// Limits gives the lowest TTL of any plan. Below Enterprise, Cloudflare itself refuses one under 60.
func (b *backend) Limits() dns.Limits {
	return dns.Limits{Zone: b.zone, DefaultTTL: automaticTTL, MinTTL: 30, MaxTTL: 86400, ProxiedTTL: automaticTTL, ApexCNAME: true}
}
