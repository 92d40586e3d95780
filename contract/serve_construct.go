package contract

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/structpb"
)

// A servedUnit is a unit whose Build is in this process.
type servedUnit interface {
	Unit
	instantiate(ctx *pulumi.Context, name string, settings, inputs map[string]future, unused []string, opts []pulumi.ResourceOption) (pulumi.Resource, map[string]AnyWire, error)
}

// Construct registers a unit for a program in another process. The unit's resources and lookups go back through
// the engine, as those of any program do, and so reach the same plugin and share what it keeps for the run.
func (s *server) Construct(ctx context.Context, req *pulumirpc.ConstructRequest) (*pulumirpc.ConstructResponse, error) {
	i := slices.IndexFunc(s.library.Units, func(u Unit) bool { return u.Spec().Token == req.GetType() })
	if i < 0 {
		return nil, fmt.Errorf("%w: there is no unit %s", errVersionMismatch, req.GetType())
	}
	unit, ok := s.library.Units[i].(servedUnit)
	if !ok {
		return nil, fmt.Errorf("%s was not declared with contract.Define", req.GetType())
	}
	decoded, err := fromRPC(req.GetInputs())
	if err != nil {
		return nil, err
	}
	values := decoded.(map[string]tree)
	exact := values[exactKey] != nil
	if delete(values, exactKey); !exact {
		s.restore(unit.Spec(), values, req)
	}
	settings, inputs, err := accept(unit, values)
	if err != nil {
		return nil, &UnitError{req.GetName(), unit.Spec().ID, err}
	}

	// The SDK would make each input unknown or secret as a whole. It gets stand-ins, and supplies only their dependencies.
	for name := range req.GetInputs().GetFields() {
		req.Inputs.Fields[name] = structpb.NewBoolValue(true)
	}
	outputs := map[string]future{}
	response, err := provider.Construct(ctx, req, s.host.EngineConn(),
		func(ctx *pulumi.Context, _, name string, standIns provider.ConstructInputs, options pulumi.ResourceOption) (*provider.ConstructResult, error) {
			sources, err := standIns.Map()
			if err != nil {
				return nil, err
			}
			component, wires, err := unit.instantiate(ctx, name, arriving(settings, sources), arriving(inputs, sources), nil, []pulumi.ResourceOption{options})
			if err != nil {
				return nil, err
			}
			state := pulumi.Map{}
			for _, p := range unit.Spec().Outputs {
				output := send(wires[p.Name].future, p.Type)
				if outputs[p.Name], state[p.Name] = output, output; !exact {
					state[p.Name] = compute(func(r *Reader) (tree, error) { return s.vault.seal(r.await(output), p.Type), nil })
				}
			}
			return &provider.ConstructResult{URN: component.URN(), State: state}, nil
		})
	if failure, ok := errors.AsType[*UnitError](err); ok {
		return nil, failure
	}
	if err == nil && req.GetDryRun() && !exact {
		s.forecasts.remember(unit.Spec(), outputs, response)
	}
	return response, err
}

// exactKey is an input by which a graph says that it passes values exactly as they are.
const exactKey = "__exact"

// restore undoes what another language has done to a unit's values.
func (s *server) restore(spec *Spec, values map[string]tree, req *pulumirpc.ConstructRequest) {
	for name, value := range values {
		switch port, isInput := spec.Input(name); {
		case isInput && isUnknown(value):
			values[name] = s.forecasts.recall(port, req.GetInputDependencies()[name].GetUrns())
		case isInput:
			values[name] = s.vault.unseal(value)
		case spec.isDefault(name, value):
			delete(values, name)
		}
	}
}

// accept sorts a caller's values into settings and inputs, and checks both. No compiler has seen these entities.
func accept(unit Unit, values map[string]tree) (settings, inputs map[string]tree, err error) {
	spec := unit.Spec()
	settings, inputs = map[string]tree{}, map[string]tree{}
	ports := &Spec{ID: spec.ID, Settings: &Type{Kind: KindObject}}
	entities := map[string]tree{}
	var connected []string
	for name, value := range values {
		port, isInput := spec.Input(name)
		switch missing := missingIn(value); {
		case value == nil:
		case !isInput && missing != nil:
			return nil, nil, Problem{[]string{name}, missing.Error()}
		case !isInput:
			settings[name] = value
		case missing != nil:
			inputs[name], connected = value, append(connected, name)
		default:
			entities[name], connected = value, append(connected, name)
			ports.Settings.Properties = append(ports.Settings.Properties, port.Property)
		}
	}
	entities, problems := ports.check(entities, nil, nil)
	maps.Copy(inputs, entities)
	problems = append(problems, unit.Check(toProperty(settings).AsMap(), connected)...)

	slices.SortStableFunc(problems, func(a, b Problem) int { return slices.Compare(a.Path[:1], b.Path[:1]) })
	const mostShown = 20
	var errs []error
	for _, p := range problems[:min(len(problems), mostShown)] {
		errs = append(errs, p)
	}
	if len(problems) > mostShown {
		errs = append(errs, errors.New("and more problems"))
	}
	return settings, inputs, errors.Join(errs...)
}

// isDefault recognises what a generated SDK puts in for an arg that was left out, which must not count as given.
func (s *Spec) isDefault(name string, value tree) bool {
	p, ok := s.Settings.Property(name)
	if !ok || !p.Type.isScalar() {
		return false
	}
	var standard tree
	return json.Unmarshal(p.Default, &standard) == nil && toProperty(standard).Equals(toProperty(value).WithSecret(false))
}

// arriving returns futures of values, each with the dependencies of its source.
func arriving(values map[string]tree, sources pulumi.Map) map[string]future {
	futures := map[string]future{}
	for name, value := range values {
		futures[name] = compute(func(r *Reader) (tree, error) {
			r.awaitOutput(sources[name].(pulumi.Output))
			return value, missingIn(value)
		})
	}
	return futures
}
