package metropolis

import "github.com/metrostate-io/metrostate/contract"

var fleetUnits = []contract.Unit{nodePool, kubernetes, osUpdate, nodeRemoval}
