package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns"
	"github.com/metrostate-io/metrostate/providers/dns/cloudflare"
	"github.com/metrostate-io/metrostate/providers/dns/rfc2136"
)

// A DNSName is a name to publish. Several of one name become one record set.
type DNSName struct {
	Name string `json:"name"`
	// Targets are the addresses and host names that the name stands for.
	Targets []string `json:"targets,omitzero"`
	// Records are further records, such as MX and TXT.
	Records []entities.DNSRecord `json:"records,omitzero"`
	TTL     int                  `json:"ttl,omitzero"`
	Proxied bool                 `json:"proxied,omitzero"`
	// Visibility is the widest among the targets that were chosen by visibility.
	Visibility entities.Visibility `json:"visibility,omitzero"`
	// Pinned says that the user gave a filter, which lets a published name change its visibility.
	Pinned bool `json:"pinned,omitzero"`
}

// mergeNames makes one record set of each name.
func mergeNames(names []DNSName) ([]dns.Name, error) {
	var merged []dns.Name
	targets := map[string][]entities.L3Endpoint{}
	tiers := entities.Public.Values()
	for _, n := range names {
		i := slices.IndexFunc(merged, func(m dns.Name) bool { return m.Name == n.Name })
		if i < 0 {
			i, merged = len(merged), append(merged, dns.Name{Name: n.Name})
		}
		m := &merged[i]
		m.Records, m.TTL, m.Proxied = append(m.Records, n.Records...), max(m.TTL, n.TTL), m.Proxied || n.Proxied
		if n.Visibility != "" && m.Visibility != "" && n.Visibility != m.Visibility && !n.Pinned && !m.Pinned {
			return nil, fmt.Errorf("%s would mix %s and %s endpoints; set the endpoint filter to say which to publish", n.Name, m.Visibility, n.Visibility)
		}
		if n.Visibility != "" && (m.Visibility == "" || slices.Index(tiers, n.Visibility) < slices.Index(tiers, m.Visibility)) {
			m.Visibility, m.Pinned = n.Visibility, n.Pinned
		}
		for _, text := range n.Targets {
			target, err := entities.ParseL3Endpoint(text)
			if err != nil {
				return nil, err
			}
			targets[n.Name] = append(targets[n.Name], target)
		}
	}
	for i := range merged {
		if m := &merged[i]; len(targets[m.Name]) > 0 {
			records, err := entities.RecordsFor(m.Name, targets[m.Name])
			if err != nil {
				return nil, err
			}
			m.Records = append(m.Records, records...)
		}
	}
	return merged, nil
}

func backendOf(provider entities.DNSProvider) (dns.Backend, error) {
	switch provider.ImplRef.Package {
	case entities.RFC2136:
		return rfc2136.New(provider)
	case entities.Cloudflare:
		return cloudflare.New(provider)
	}
	return nil, fmt.Errorf("there is no DNS backend %q", provider.ImplRef.Package)
}

func isDNSUnreachable(err error) bool {
	_, unreachable := errors.AsType[*dns.UnreachableError](err)
	return unreachable || errors.Is(err, cloudflare.ErrNoAccess)
}

// VisibilityQuery names a DNS name, and the providers that may hold it.
type VisibilityQuery struct {
	Name      string                 `json:"name"`
	Providers []entities.DNSProvider `json:"providers"`
}

// PublishedVisibility reads the visibility of the addresses under a name. It is empty for a name not published.
var PublishedVisibility = &contract.Lookup[VisibilityQuery, entities.Visibility]{
	Token: Package + ":dns:getPublishedVisibility",
	Read: func(ctx context.Context, call *contract.Call, query VisibilityQuery) (entities.Visibility, error) {
		providers, err := entities.ProvidersFor(query.Name, query.Providers)
		for _, provider := range providers {
			zone := zoneWork{provider: provider, release: []string{query.Name}}
			if err := zone.observe(ctx, call); err != nil {
				return "", err
			}
			if published, ok := zone.observed.Published(query.Name); ok {
				return published.Visibility, nil
			}
		}
		return "", err
	},
}
