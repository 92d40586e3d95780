package units

import "github.com/metrostate-io/metrostate/contract"

var addonUnits = []contract.Unit{}
