package resources

import "github.com/metrostate-io/metrostate/contract"

var bootOperations = []contract.Operation{BootstrapParameters, ClusterOwnership, JoinInvitation, LiveMembers}
