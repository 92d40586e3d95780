package metropolis

import "github.com/metrostate-io/metrostate/contract"

var bootUnits = []contract.Unit{bootstrap, ownership, joinParameters}
