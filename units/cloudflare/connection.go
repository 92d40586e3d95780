package cloudflare

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// ConnectionArgs are the settings of [Connection].
type ConnectionArgs struct {
	// Zone is the name of the one zone to use. When unset, all of the token's zones are used.
	Zone pulumix.Input[string] `unit:"zone,optional"`
	// APIURL is the address of Cloudflare's API.
	APIURL pulumix.Input[string] `unit:"apiUrl" default:"https://api.cloudflare.com/client/v4"`
	// APIToken is an API token with the permissions Zone Read and DNS Edit.
	APIToken pulumix.Input[string] `unit:"apiToken" secret:"true"`
}

// Connection leads to the zones of a Cloudflare API token. It only reads.
type Connection struct {
	pulumi.ResourceState
	// DNSProvider publishes names in the zone. To use it with a token that has several, set zone.
	DNSProvider contract.Wire[entities.DNSProvider] `unit:"dnsProvider"`
	// DNSProviders holds a provider for each zone, so that every name finds its own.
	DNSProviders contract.Wire[[]entities.DNSProvider] `unit:"dnsProviders"`
}

// NewConnection registers the unit cloudflare.connection.
func NewConnection(ctx *pulumi.Context, name string, args *ConnectionArgs, opts ...pulumi.ResourceOption) (*Connection, error) {
	return connection.New(ctx, name, args, opts...)
}

var connection = contract.Define(family, contract.Definition[ConnectionArgs, Connection]{
	ID:    "cloudflare.connection",
	Title: "Cloudflare Connection",
	Icon:  "mdi:cloud-outline",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "zone", entities.ParseRecordName)
		contract.CheckText(c, "apiUrl", entities.ParseServiceURL)
	},
	Build: func(s *contract.Scope, args *ConnectionArgs, out *Connection) error {
		all := contract.Derive(func(r *contract.Reader) ([]entities.DNSProvider, error) { return findProviders(s, r, args) })
		out.DNSProviders = all
		out.DNSProvider = contract.Derive(func(r *contract.Reader) (entities.DNSProvider, error) { return only(contract.Get(r, all)) })
		return nil
	},
})

func findProviders(s *contract.Scope, r *contract.Reader, args *ConnectionArgs) ([]entities.DNSProvider, error) {
	// Check has seen these two parse, and a zone left out stays empty.
	name, _ := entities.ParseRecordName(contract.Get(r, args.Zone))
	apiURL, _ := entities.ParseServiceURL(contract.Get(r, args.APIURL))
	token := contract.GetSecret(r, args.APIToken)
	zones, err := resources.CloudflareZones.Invoke(s, resources.ZoneQuery{APIURL: apiURL, APIToken: token, Zone: name})
	if err != nil {
		return nil, err
	}
	providers := make([]entities.DNSProvider, len(zones))
	for i, zone := range zones {
		providers[i] = entities.DNSProvider{
			ID:      "cloudflare." + zone.ID,
			Domain:  zone.Name,
			ImplRef: entities.DNSImplementation{Package: entities.Cloudflare, Data: entities.DNSSettings{ZoneID: zone.ID, APIURL: apiURL, APIToken: token}},
		}
	}
	if len(zones) == 1 && !zones[0].Active() {
		s.Warn("the zone is %q at Cloudflare: its records take effect once it is active", zones[0].Status)
	}
	return providers, nil
}

// only returns the provider of the one zone. Having several fails only a run that uses it.
func only(providers []entities.DNSProvider) (entities.DNSProvider, error) {
	if len(providers) == 1 {
		return providers[0], nil
	}
	var names []string
	for _, p := range providers[:min(5, len(providers))] {
		names = append(names, p.Domain)
	}
	advice := "set zone to one of them"
	if providers[0].Domain == providers[len(providers)-1].Domain {
		advice = "limit the token to one account"
	}
	return entities.DNSProvider{}, contract.Missing(fmt.Errorf(
		"dnsProvider is one zone, and the token has %d, such as %s; %s, or use the output dnsProviders", len(providers), strings.Join(names, ", "), advice))
}
