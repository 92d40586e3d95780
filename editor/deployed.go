package editor

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/plan"
)

// masked stands in for a secret.
const masked = plan.Masked

type deployedRequest struct {
	stackRequest
	// Through names the composite units that lead from the project's graph to the file of the wire.
	Through []string `json:"through"`
	// From is the wire, as unit.output.
	From string `json:"from"`
}

type deployedAnswer struct {
	// Value is left out if the stack has none.
	Value json.RawMessage `json:"value,omitzero"`
	// Unused says that the unit is deployed without this output, as nothing read it.
	Unused bool `json:"unused,omitzero"`
}

func (p *project) deployed(ctx context.Context, r deployedRequest) (a deployedAnswer, err error) {
	values, err := p.outputs(ctx, r, false)
	switch {
	case len(values) == 1 && values[0] == nil:
		a.Unused = true
	case len(values) == 1:
		a.Value, err = json.Marshal(values[0])
	case len(values) > 1:
		a.Value, err = json.Marshal(values)
	}
	return a, err
}

// outputs reads from a stack's state the outputs that a wire carries: one, unless it is a composite's multiple input.
// One that its unit left out is nil. Unless secrets are wanted, Pulumi does not decrypt them.
func (p *project) outputs(ctx context.Context, r deployedRequest, withSecrets bool) (values []any, err error) {
	if err := r.Stack.check(); err != nil {
		return nil, err
	}
	args := []string{"stack", "export", r.Stack.flag()}
	if withSecrets {
		args = append(args, "--show-secrets")
	}
	exported, err := p.pulumi(ctx, "", args...)
	var state struct{ Deployment apitype.DeploymentV3 }
	if err == nil {
		err = json.Unmarshal([]byte(exported), &state)
	}
	if err != nil {
		return nil, err
	}
	g, _, _ := p.saved() // What is wrong elsewhere in the graph does not matter here.
	for _, o := range outlets(g.File, r.Through, graph.ParseWire(r.From)) {
		for _, res := range state.Deployment.Resources {
			// A unit whose first deployment did not finish has no outputs at all.
			if len(res.Outputs) > 0 && string(res.Type) == o.token && res.URN.Name() == o.name {
				values = append(values, unwrap(res.Outputs[o.port], withSecrets))
			}
		}
	}
	return values, nil
}

// An outlet is an output of a unit as Pulumi knows it.
type outlet struct{ token, name, port string }

// outlets follows a wire through the ports of composites.
func outlets(root *graph.File, through []string, w graph.Wire) (found []outlet) {
	f, instance := root, (*graph.Unit)(nil)
	for _, name := range through {
		if instance = f.Unit(name); instance == nil || instance.Composite == nil {
			return nil
		}
		f = instance.Composite
	}
	follow := func(connections []graph.Connection, through []string) {
		for _, c := range connections {
			for _, next := range c.Wires {
				if c.Name == w.Port {
					found = append(found, outlets(root, through, next)...)
				}
			}
		}
	}
	inside := append(slices.Clone(through), w.Unit)
	switch u := f.Unit(w.Unit); {
	case u == nil && w.Unit == ownInputs && instance != nil:
		follow(instance.Inputs, through[:len(through)-1])
	case u == nil || u.Spec == nil:
	case u.Composite == nil:
		return []outlet{{u.Spec.Token, strings.Join(inside, "."), w.Port}}
	case !takesFromItself(f, u):
		follow(u.Composite.Outputs, inside)
	}
	return found
}

// takesFromItself finds a cycle, around which a composite that passes an input on could be followed for ever.
func takesFromItself(f *graph.File, u *graph.Unit) bool {
	return slices.ContainsFunc(u.Inputs, func(c graph.Connection) bool {
		return slices.ContainsFunc(c.Wires, func(w graph.Wire) bool { return w.Unit == u.Name || f.Route(u.Name, w.Unit) != nil })
	})
}

// unwrap replaces each secret in a value of the state by its plain value, or else masks it.
func unwrap(value any, reveal bool) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = unwrap(item, reveal)
		}
	case map[string]any:
		if value[resource.SigKey] == resource.SecretSig {
			var plain any
			if text, _ := value["plaintext"].(string); !reveal || json.Unmarshal([]byte(text), &plain) != nil {
				return masked
			}
			return unwrap(plain, reveal)
		}
		for key, item := range value {
			value[key] = unwrap(item, reveal)
		}
	}
	return value
}
