package resources

import "github.com/metrostate-io/metrostate/contract"

var serviceOperations = []contract.Operation{CloudflareZones, MullvadRelay, WireGuardConfig}
