package contract

import (
	"slices"
	"sync"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// forecasts carry partly known entities through languages that pass one on as unknown altogether, which all of
// Pulumi's do. Approving a node would then blank the cluster's kubeconfig, and preview as replacing all that is on it.
// What arrives in such an entity's place still has its dependencies, and by those it is recognised.
type forecasts struct {
	byUnit sync.Map // URN to []forecast
}

// A forecast is an output with unknown parts.
type forecast struct {
	port         Port
	value        tree
	dependencies []string
}

// remember keeps the outputs of a unit that has been constructed.
func (f *forecasts) remember(spec *Spec, outputs map[string]future, response *pulumirpc.ConstructResponse) {
	var partial []forecast
	for _, p := range spec.Outputs {
		if value, err := new(Reader).try(outputs[p.Name]); err == nil && toProperty(value).HasComputed() {
			partial = append(partial, forecast{p, value, response.GetStateDependencies()[p.Name].GetUrns()})
		}
	}
	f.byUnit.Store(response.GetUrn(), partial)
}

// recall returns the one output that an unknown input can be, or else unknown. That output fits the port, comes from
// a unit among the input's dependencies, and accounts for all the others.
func (f *forecasts) recall(port *Port, dependencies []string) tree {
	var found []tree
	for _, urn := range dependencies {
		stored, _ := f.byUnit.Load(urn)
		outputs, _ := stored.([]forecast)
		for _, output := range outputs {
			foreign := func(other string) bool { return other != urn && !slices.Contains(output.dependencies, other) }
			if output.port.Entity.ID == port.Entity.ID && output.port.Multiple == port.Multiple && !slices.ContainsFunc(dependencies, foreign) {
				found = append(found, output.value)
			}
		}
	}
	if len(found) != 1 {
		return unknown
	}
	return found[0]
}
