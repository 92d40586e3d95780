package units

import (
	"slices"

	"github.com/metrostate-io/metrostate/units/cloudflare"
	"github.com/metrostate-io/metrostate/units/mullvad"
	"github.com/metrostate-io/metrostate/units/wireguard"
)

var serviceUnits = slices.Concat(cloudflare.Units, wireguard.Units, mullvad.Units)
