// Package prometheus is an example of a third-party library. It tells Prometheus which nodes to scrape.
package prometheus

import (
	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// Library is all that the plugin serves.
var Library = contract.Library{
	Name:       "prometheus",
	Version:    "1.0.0",
	Units:      []contract.Unit{nodeTargets, existingTargets},
	Operations: []contract.Operation{targetsFile, readTargets},
}

var family = contract.Family{Package: "prometheus", Category: "Monitoring"}

// Targets is a file of targets, for a job's file_sd_configs.
type Targets struct {
	// Path is the file's path.
	Path string `json:"path"`
	// Addresses are what is scraped, each as host:port.
	Addresses []string `json:"addresses"`
}

func (Targets) EntityMeta() entities.Meta {
	return entities.Meta{ID: "prometheus.targets", Color: "#e6522c"}
}
