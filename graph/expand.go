package graph

import (
	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

// An instance is a unit as it is registered with Pulumi.
type instance struct {
	name     string
	unit     *Unit
	settings property.Map
	inputs   map[string][]outlet
	aliases  []string
}

// An outlet is an output of an instance.
type outlet struct{ instance, port string }

// An expansion turns a file into instances, and checks their settings.
type expansion struct {
	report      *report
	environment *environment
	// instances are in dependency order.
	instances []*instance
	outputs   map[string][]outlet

	spent     size
	exhausted bool
}

func expand(f *File, env *environment, r *report) *expansion {
	x := &expansion{report: r, environment: env, outputs: map[string][]outlet{}}
	for _, u := range f.order {
		if u.Spec != nil {
			x.add(u)
		}
	}
	for _, c := range f.Outputs {
		x.outputs[c.Name] = outlets(c)
	}
	x.assignAliases()
	return x
}

func (x *expansion) add(u *Unit) {
	s := site{report: x.report, unit: u.Name}
	d := &decoder{expansion: x, origins: map[*Node][]*Node{}}
	i := &instance{name: u.Name, unit: u, settings: d.settings(u, s), inputs: map[string][]outlet{}}
	var connected []string
	for _, c := range u.Inputs {
		if from := outlets(c); len(from) > 0 && section(u.Spec, c.Name) == "inputs" {
			i.inputs[c.Name], connected = from, append(connected, c.Name)
		}
	}
	for _, p := range u.implementation.Check(i.settings, connected) {
		s.field(p.Path...).fail(d.locate(u, p.Path), "%s", p.Message)
	}
	x.instances = append(x.instances, i)
}

func outlets(c Connection) (from []outlet) {
	for _, w := range c.Wires {
		from = append(from, outlet{w.Unit, w.Port})
	}
	return from
}

// spend counts what a reference adds to the graph, and reports whether that is still within the limits.
func (x *expansion) spend(z size, s site, at Position) bool {
	x.spent.add(z)
	x.exhausted = x.exhausted || !x.spent.fits(s, at, " once it is expanded")
	return !x.exhausted
}
