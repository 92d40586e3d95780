package contract

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// construct is the one path by which a unit is instantiated, whichever way its settings arrived.
func (u *TypedUnit[Args, Outputs]) construct(
	ctx *pulumi.Context, name string, settings, inputs map[string]future, unused []string, opts []pulumi.ResourceOption,
) (*Outputs, error) {
	spec := u.Spec()
	blame := func(err error) error {
		if _, named := errors.AsType[*UnitError](err); named {
			return err
		}
		return &UnitError{name, spec.ID, err}
	}
	check := func(value func(future) tree) (tree, error) {
		given := map[string]tree{}
		for key, f := range settings {
			given[key] = value(f)
		}
		values, problems := spec.check(given, slices.Collect(maps.Keys(inputs)), u.definition.Check)
		errs := make([]error, len(problems))
		for i, p := range problems {
			errs[i] = p
		}
		return values, errors.Join(errs...)
	}
	// What is missing or contradictory shows without the values, and is reported to the caller at once.
	if _, err := check(func(future) tree { return unknown }); err != nil {
		return nil, blame(err)
	}
	checked := compute(func(r *Reader) (tree, error) { return check(r.await) })

	outputs := new(Outputs)
	component := any(outputs).(pulumi.ComponentResource)
	opts, err := withRenamedChildren(component, name, opts)
	if err == nil {
		err = ctx.RegisterComponentResource(spec.Token, name, component, opts...)
	}
	if err != nil {
		return nil, blame(err)
	}
	args := new(Args)
	fillArgs(reflect.ValueOf(args).Elem(), spec, checked, inputs)
	scope := &Scope{ctx, name, component, blame, func(key string) bool { return settings[key] != nil || inputs[key] != nil }, unused}
	// Build fills a struct of its own, which the goroutines that it starts may go on reading.
	draft := new(Outputs)
	if err := u.definition.Build(scope, args, draft); err != nil {
		return nil, blame(err)
	}

	registered := map[string]future{}
	for _, p := range spec.Outputs {
		wire := wireAt(reflect.ValueOf(outputs).Elem(), p)
		built := *wireAt(reflect.ValueOf(draft).Elem(), p)
		if built == nil && !scope.Used(p.Name) {
			continue
		} else if built == nil {
			return nil, blame(fmt.Errorf("the unit did not set its output %q", p.Name))
		}
		*wire = compute(func(r *Reader) (value tree, err error) {
			if _, err = r.try(checked); err == nil {
				value, err = r.try(built)
			}
			if err != nil {
				return nil, blame(err)
			}
			return value, nil
		})
		if registered[p.Name] = *wire; p.Multiple && !scope.Used(p.Name) {
			// A list that nothing reads is waited for, and not stored.
			registered[p.Name] = compute(func(r *Reader) (tree, error) {
				_, err := r.try(*wire)
				return nil, err
			})
		}
	}
	registerOutputs(ctx, component, registered)
	return outputs, nil
}

// withRenamedChildren passes a unit's former names on to its resources. The engine does that only while the state
// has no unit of the new name, and a rename that was refused halfway leaves one there.
func withRenamedChildren(unit pulumi.Resource, name string, opts []pulumi.ResourceOption) ([]pulumi.ResourceOption, error) {
	options, err := pulumi.NewResourceOptions(opts...)
	if err != nil || len(options.Aliases) == 0 {
		return opts, err
	}
	rename := func(child *pulumi.ResourceTransformationArgs) *pulumi.ResourceTransformationResult {
		suffix, ours := strings.CutPrefix(child.Name, name)
		isUnit := child.Resource == unit
		var aliases []pulumi.Alias
		for _, alias := range options.Aliases {
			if former, ok := alias.Name.(pulumi.String); ok && ours && !isUnit {
				aliases = append(aliases, pulumi.Alias{Name: former + pulumi.String(suffix)})
			}
		}
		return &pulumi.ResourceTransformationResult{Props: child.Props, Opts: append(slices.Clip(child.Opts), pulumi.Aliases(aliases))}
	}
	return append(slices.Clip(opts), pulumi.Transformations([]pulumi.ResourceTransformation{rename})), nil
}

// fillArgs points every field of a unit's args at the checked settings, or at the input behind them.
func fillArgs(fields reflect.Value, spec *Spec, checked future, inputs map[string]future) {
	for _, p := range spec.Settings.Properties {
		field := fields.FieldByIndex(p.index)
		value := compute(func(r *Reader) (tree, error) { return at(r.await(checked), p.Name), nil })
		field.Set(reflect.ValueOf(collapse(value, outputType(field.Type()), true)))
	}
	for _, p := range spec.Inputs {
		*wireAt(fields, p) = compute(func(r *Reader) (tree, error) {
			r.await(checked)
			value, err := r.try(inputs[p.Name])
			if _, missing := errors.AsType[missingError](err); missing {
				return nil, fmt.Errorf("input %s: %s", p.Name, err.Error())
			}
			if value == nil && p.Multiple {
				value = []tree{}
			}
			return value, err
		})
	}
}

// registerOutputs keeps a summary of a unit's outputs in the state. It is also what makes the program wait for
// every output, and fail with the first that fails.
func registerOutputs(ctx *pulumi.Context, component pulumi.Resource, outputs map[string]future) {
	summaries := pulumi.Map{}
	for name, output := range outputs {
		summaries[name] = compute(func(r *Reader) (tree, error) {
			value, err := r.try(output)
			r.dependencies = nil // Pulumi drops a nil output only if it has none, and ignores them here.
			if _, missing := errors.AsType[missingError](err); missing {
				return nil, nil
			}
			return summarize(value), err
		})
	}
	// Waiting for the URN on the caller's goroutine would register the units of a program one at a time.
	component.URN().ApplyT(func(pulumi.URN) (bool, error) { return true, ctx.RegisterResourceOutputs(component, summaries) })
}

// mostRegisteredItems bounds the lists in a unit's registered outputs. Wires carry whole lists.
const mostRegisteredItems = 100

// summarize replaces each long list by its length and its first items.
func summarize(t tree) tree {
	plain, secret := reveal(t)
	if list, ok := plain.([]tree); ok && len(list) > mostRegisteredItems {
		return secretIf(secret, map[string]tree{"count": float64(len(list)), "first": summarize(list[:mostRegisteredItems])})
	}
	return mapChildren(t, summarize)
}
