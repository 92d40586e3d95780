package resources

import "github.com/metrostate-io/metrostate/contract"

var fleetOperations = []contract.Operation{DeclareIntents, NodePool, OSUpdate, NodeRemoval}
