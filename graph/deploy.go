package graph

import (
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/contract"
)

// Deploy runs a graph in a Pulumi program. It registers nothing unless the whole graph is valid.
func Deploy(ctx *pulumi.Context, g *Graph) error {
	program, err := Resolve(ctx, g)
	if err != nil {
		return err
	}
	return program(ctx)
}

// Resolve is the first half of [Deploy]: it gives each reference its value and checks the graph again.
// It returns the program that registers the units and exports the outputs, or an error of type [Problems].
func Resolve(ctx *pulumi.Context, g *Graph) (pulumi.RunFunc, error) {
	if g.problems != nil {
		return nil, g.problems
	}
	r := &report{}
	for _, p := range g.Spec.Check(property.Map{}, nil) {
		site{report: r}.field(p.Path...).fail(g.Root.Position, "is required, so this file can only be a unit of another graph")
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	x := expand(g.File, &environment{ctx: ctx, dir: g.dir}, r, property.Map{}, nil)
	if err := r.err(); err != nil {
		return nil, err
	}
	return x.register, nil
}

func (x *expansion) register(ctx *pulumi.Context) error {
	outputs := make(map[string]map[string]contract.AnyWire, len(x.instances))
	used := x.usedOutputs()
	for _, i := range x.instances {
		inputs := map[string][]contract.AnyWire{}
		for name, from := range i.inputs {
			for _, o := range from {
				inputs[name] = append(inputs[name], outputs[o.instance][o.port])
			}
		}
		aliases := make([]pulumi.Alias, len(i.aliases))
		for n, name := range i.aliases {
			aliases[n].Name = pulumi.String(name)
		}
		instance := contract.Instance{Name: i.name, Settings: i.settings, Inputs: inputs}
		for _, port := range i.unit.Spec.Outputs {
			if !used[outlet{i.name, port.Name}] {
				instance.Unused = append(instance.Unused, port.Name)
			}
		}
		var err error
		if outputs[i.name], err = i.unit.implementation.Instantiate(ctx, instance, pulumi.Aliases(aliases)); err != nil {
			return err
		}
	}
	for name, from := range x.outputs {
		for _, o := range from {
			ctx.Export(name, outputs[o.instance][o.port])
		}
	}
	return nil
}

// usedOutputs finds the outputs that are wired or exported.
func (x *expansion) usedOutputs() map[outlet]bool {
	used := map[outlet]bool{}
	mark := func(wires map[string][]outlet) {
		for _, from := range wires {
			for _, o := range from {
				used[o] = true
			}
		}
	}
	mark(x.outputs)
	for _, i := range x.instances {
		mark(i.inputs)
	}
	return used
}
