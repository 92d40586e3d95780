package units

import "github.com/metrostate-io/metrostate/contract"

var serviceUnits = []contract.Unit{}
