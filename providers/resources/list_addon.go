package resources

import "github.com/metrostate-io/metrostate/contract"

var addonOperations = []contract.Operation{}
