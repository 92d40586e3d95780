package dns

import (
	"fmt"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns/rfc2136"
)

// RFC2136Args are the settings of [RFC2136].
type RFC2136Args struct {
	// Server is the zone's primary name server, as host or host:port.
	Server pulumix.Input[string] `unit:"server"`
	// Zone is the zone's name.
	Zone pulumix.Input[string] `unit:"zone"`
	// KeyName is the name of the TSIG key.
	KeyName pulumix.Input[string] `unit:"keyName"`
	// KeyAlgorithm is the algorithm of the TSIG key.
	KeyAlgorithm pulumix.Input[entities.TSIGAlgorithm] `unit:"keyAlgorithm" default:"hmac-sha256"`
	// KeySecret is the TSIG key, in base64.
	KeySecret pulumix.Input[string] `unit:"keySecret" secret:"true"`
}

// RFC2136 is a zone on a name server that takes signed dynamic updates, such as BIND or Knot.
// The key must be allowed to query the zone, and to update each name and the TXT record _metrostate.<name>.
type RFC2136 struct {
	pulumi.ResourceState
	// DNSProvider publishes names in the zone.
	DNSProvider contract.Wire[entities.DNSProvider] `unit:"dnsProvider"`
}

// NewRFC2136 registers the unit dns.rfc2136.
func NewRFC2136(ctx *pulumi.Context, name string, args *RFC2136Args, opts ...pulumi.ResourceOption) (*RFC2136, error) {
	return rfc2136Zone.New(ctx, name, args, opts...)
}

var rfc2136Zone = contract.Define(family, contract.Definition[RFC2136Args, RFC2136]{
	ID:    "dns.rfc2136",
	Title: "RFC 2136 Zone",
	Icon:  "mdi:dns-outline",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "server", rfc2136.ServerAddress)
		contract.CheckText(c, "zone", parseZone)
		contract.CheckText(c, "keyName", parseKeyName)
	},
	Build: func(_ *contract.Scope, args *RFC2136Args, out *RFC2136) error {
		out.DNSProvider = contract.Derive(func(r *contract.Reader) (entities.DNSProvider, error) {
			// Check has seen these three parse.
			server, _ := rfc2136.ServerAddress(contract.Get(r, args.Server))
			zone, _ := parseZone(contract.Get(r, args.Zone))
			keyName, _ := parseKeyName(contract.Get(r, args.KeyName))
			return entities.DNSProvider{
				// The key is part of the id because a server can show each key another view of the zone.
				ID:     fmt.Sprintf("rfc2136:%s@%s/%s", keyName, server, zone),
				Domain: zone,
				ImplRef: entities.DNSImplementation{Package: entities.RFC2136, Data: entities.DNSSettings{
					Server:       server,
					KeyName:      keyName,
					KeyAlgorithm: contract.Get(r, args.KeyAlgorithm),
					KeySecret:    contract.GetSecret(r, args.KeySecret),
				}},
			}, nil
		})
		return nil
	},
})

func parseZone(text string) (string, error) {
	zone, err := entities.ParseRecordName(text)
	if strings.HasPrefix(zone, "*") {
		return "", fmt.Errorf("%q is a wildcard, not a zone", text)
	}
	return zone, err
}

func parseKeyName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "."))
	if name == "" || strings.ContainsAny(name, " \t\r\n") {
		return "", fmt.Errorf("%q is not the name of a key", text)
	}
	return name, nil
}
