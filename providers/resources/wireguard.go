package resources

import (
	"context"
	"fmt"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/mullvad"
	"github.com/metrostate-io/metrostate/providers/wireguard"
)

// RelayQuery names a Mullvad relay, and the list to find it in.
type RelayQuery struct {
	ListURL  string `json:"listUrl"`
	Hostname string `json:"hostname"`
}

// MullvadRelay finds one relay. A run downloads the list once, and keeps none of it.
var MullvadRelay = &contract.Lookup[RelayQuery, mullvad.Relay]{
	Token: Package + ":mullvad:getRelay",
	Read: func(_ context.Context, call *contract.Call, query RelayQuery) (relay mullvad.Relay, err error) {
		relays, err := contract.Shared(call, query.ListURL, func(ctx context.Context) (mullvad.Relays, error) { return mullvad.Fetch(ctx, query.ListURL) })
		if err == nil {
			relay, err = relays.Find(query.Hostname)
		}
		if err != nil {
			return relay, fmt.Errorf("relay %q: %w", query.Hostname, err)
		}
		return relay, nil
	},
}

// WireGuardConfig writes an interface's file. It is a lookup because the plugin is what resolves secrets.
var WireGuardConfig = &contract.Lookup[wireguard.Interface, entities.WireGuardConfig]{
	Token: Package + ":wireguard:getConfig",
	Read: func(_ context.Context, _ *contract.Call, in wireguard.Interface) (entities.WireGuardConfig, error) {
		return wireguard.Render(in)
	},
}
