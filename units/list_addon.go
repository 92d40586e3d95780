package units

import "github.com/metrostate-io/metrostate/units/k8saddons"

var addonUnits = k8saddons.Units
