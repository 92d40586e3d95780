package graph

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

// An instance is a unit as it is registered with Pulumi. A composite is not registered: its units are.
type instance struct {
	name     string
	unit     *Unit
	settings property.Map
	inputs   map[string][]outlet
	// names has the instance's name and then those that renamedFrom gives it.
	names   []lineage
	aliases []string
}

// An outlet is an output of an instance.
type outlet struct{ instance, port string }

// An expansion turns a file and its composites into instances, and checks their settings.
type expansion struct {
	report      *report
	environment *environment
	// instances are in dependency order.
	instances []*instance
	outputs   map[string][]outlet

	budget *yamltext.Budget
	// exhausted says that a limit has been reported.
	exhausted bool
}

// A scope is one use of a file.
type scope struct {
	*expansion
	file *File
	// given and inputs are what the file's user passed in.
	given  property.Map
	inputs map[string][]outlet
	// names are those of the composite instance, present and former. At the top there is one, and it is empty.
	names []lineage
	// moved has more former names for the file's units.
	moved map[string][]lineage
	// composites has the outputs of the file's composite units.
	composites map[string]map[string][]outlet
}

func expand(f *File, env *environment, r *report, given property.Map, inputs map[string][]outlet) *expansion {
	x := &expansion{report: r, environment: env, budget: newBudget()}
	if f.Spec != nil && f.leaves <= maxUnits {
		x.outputs = (&scope{expansion: x, file: f, given: given, inputs: inputs, names: []lineage{{}}}).expand()
		x.assignAliases()
	}
	return x
}

// rehearse expands a file offline. If it is a composite, nobody has said yet what it will be given, so only
// what is wrong both with and without its optional parts is reported.
func rehearse(f *File, r *report) []*instance {
	if f.Spec == nil || len(f.Spec.Settings.Properties)+len(f.Spec.Inputs) == 0 {
		return expand(f, nil, r, property.Map{}, nil).instances
	}
	attempt := func(withOptional bool) *expansion {
		given, inputs := map[string]property.Value{}, map[string][]outlet{}
		for _, p := range f.Spec.Settings.Properties {
			if p.Required || withOptional && p.Default == nil {
				given[p.Name] = unknown
			}
		}
		for _, p := range f.Spec.Inputs {
			if p.Required || withOptional {
				inputs[p.Name] = []outlet{{port: p.Name}}
			}
		}
		return expand(f, nil, &report{}, property.NewMap(given), inputs)
	}
	least, most := attempt(false), attempt(true)
	for _, p := range most.report.problems {
		if slices.ContainsFunc(least.report.problems, p.equal) {
			r.add(p)
		}
	}
	return least.instances
}

// expand adds the file's units, and returns its outputs.
func (sc *scope) expand() map[string][]outlet {
	sc.composites = map[string]map[string][]outlet{}
	for _, u := range sc.file.order {
		if u.Spec != nil && !sc.exhausted {
			sc.add(u)
		}
	}
	outputs := map[string][]outlet{}
	for _, c := range sc.file.Outputs {
		outputs[c.Name] = sc.outlets(c)
	}
	return outputs
}

func (sc *scope) add(u *Unit) {
	name := sc.names[0].child(u.Name).String()
	s, d := site{report: sc.report, unit: name}, sc.decoder()
	settings, inputs, names := d.settings(u, s), map[string][]outlet{}, sc.namesOf(u, s)
	for _, c := range u.Inputs {
		if from := sc.outlets(c); len(from) > 0 && section(u.Spec, c.Name) == "inputs" {
			inputs[c.Name] = from
		}
	}
	var problems []contract.Problem
	if connected := slices.Collect(maps.Keys(inputs)); u.Composite != nil {
		problems = u.Spec.Check(settings, connected)
	} else {
		problems = u.implementation.Check(settings, connected)
	}
	for _, p := range problems {
		s.field(p.Path...).fail(d.locate(u, p.Path), "%s", p.Message)
	}
	if u.Composite == nil {
		sc.instances = append(sc.instances, &instance{name: name, unit: u, settings: settings, inputs: inputs, names: names})
		return
	}

	// What has been reported here must not be reported again by each unit that uses it.
	for _, p := range problems {
		if section(u.Spec, p.Path[0]) == "inputs" {
			inputs[p.Path[0]] = []outlet{{}}
		} else {
			settings = settings.Set(p.Path[0], unknown)
		}
	}
	if sc.spend(u.Composite.size, s, u.Position) {
		inner := &scope{expansion: sc.expansion, file: u.Composite, given: settings, inputs: inputs, names: names, moved: sc.movedInto(u, s)}
		sc.composites[u.Name] = inner.expand()
	}
}

// outlets follows wires through the ports of composites to the instances behind them, and lists each once.
func (sc *scope) outlets(c Connection) (all []outlet) {
	seen := map[outlet]bool{}
	for _, w := range c.Wires {
		from, through := sc.composites[w.Unit][w.Port]
		if _, declared := sc.file.Spec.Input(w.Port); declared && sc.file.isInputs(w.Unit) {
			from = sc.inputs[w.Port]
		} else if !through {
			from = []outlet{{sc.names[0].child(w.Unit).String(), w.Port}}
		}
		if !sc.spend(yamltext.Size{Values: max(len(from)-1, 0)}, site{report: sc.report}, w.Position) {
			return from
		}
		for _, o := range from {
			if !seen[o] {
				seen[o], all = true, append(all, o)
			}
		}
	}
	return all
}

// spend counts what a reference or a composite adds to the graph, and reports whether that is still within the limits.
func (x *expansion) spend(z yamltext.Size, s site, at Position) bool {
	if err := x.budget.Spend(z); err != nil && !x.exhausted {
		s.fail(at, "%v once it is expanded", err)
		x.exhausted = true
	}
	return !x.exhausted
}
