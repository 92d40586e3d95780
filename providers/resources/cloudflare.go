package resources

import (
	"context"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/dns/cloudflare"
)

// ZoneQuery asks for the zones of a Cloudflare token.
type ZoneQuery struct {
	APIURL   string          `json:"apiUrl"`
	APIToken entities.Secret `json:"apiToken"`
	// Zone, if set, is the name of the only zone wanted.
	Zone string `json:"zone,omitzero"`
}

// CloudflareZones lists a token's zones. It finds at least one, or fails.
var CloudflareZones = &contract.Lookup[ZoneQuery, []cloudflare.Zone]{
	Token: Package + ":cloudflare:getZones",
	Read: func(ctx context.Context, _ *contract.Call, query ZoneQuery) ([]cloudflare.Zone, error) {
		return cloudflare.Zones(ctx, query.APIURL, query.APIToken, query.Zone)
	},
}
