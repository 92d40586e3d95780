package contract

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
)

// A Family holds what related units share.
type Family struct {
	// Package is the Pulumi package of the library that the units belong to.
	Package string
	// Category is the heading under which people find the units.
	Category string
}

// A Definition declares a unit.
//
// Args is a struct whose fields are tagged `unit:"name"` or `unit:"name,optional"`. A field of type pulumix.Input[T]
// is an arg or, tagged `secret:"true"`, a secret. It may be tagged with a default, a min and a max.
// A field of type Wire[E] is an input of entity E, and Wire[[]E] a multiple one.
//
// Outputs is a struct that embeds pulumi.ResourceState, and has a tagged Wire for each output.
// The doc comments of Outputs and of all those fields are the unit's documentation.
type Definition[Args, Outputs any] struct {
	// ID is the dotted type id, such as k8s.cluster-dns.
	ID    string
	Title string
	// Icon is an Iconify id.
	Icon string
	// Check, if set, applies the rules that the types cannot express.
	Check func(*Checker)
	// Build sets every output that is [Scope.Used]. Each arg and input that it is given resolves only once all settings have passed their
	// checks, and none is nil: one left out has its default, or else the zero value.
	// What Build registers must not depend on their values.
	Build func(s *Scope, args *Args, outputs *Outputs) error
}

// A Unit is a unit as a graph sees it, without its Go types.
type Unit interface {
	Spec() *Spec
	// Check returns all that is wrong with the given args and secrets, and the named inputs being the ones connected.
	// It does no I/O. Unknown values pass.
	Check(settings property.Map, connected []string) []Problem
	// Instantiate registers an instance and returns its outputs. The caller has checked that the wires fit.
	Instantiate(ctx *pulumi.Context, instance Instance, opts ...pulumi.ResourceOption) (map[string]AnyWire, error)
}

// An Instance is one use of a [Unit].
type Instance struct {
	Name string
	// Settings holds the args and secrets.
	Settings property.Map
	Inputs   map[string][]AnyWire
	// Unused names the outputs that the caller will not read, and that the unit may leave out.
	Unused []string
}

// A TypedUnit is a [Unit] that Go programs can also instantiate with its own types.
type TypedUnit[Args, Outputs any] struct {
	definition Definition[Args, Outputs]
	spec       func() *Spec
}

// Define declares a unit.
func Define[Args, Outputs any](family Family, d Definition[Args, Outputs]) *TypedUnit[Args, Outputs] {
	return &TypedUnit[Args, Outputs]{d, sync.OnceValue(func() *Spec {
		return describe(Spec{ID: d.ID, Title: d.Title, Icon: d.Icon}, family, reflect.TypeFor[Args](), reflect.TypeFor[Outputs]())
	})}
}

func (u *TypedUnit[Args, Outputs]) Spec() *Spec { return u.spec() }

func (u *TypedUnit[Args, Outputs]) Check(settings property.Map, connected []string) []Problem {
	_, problems := u.Spec().check(fromProperty(property.New(settings)).(map[string]tree), connected, u.definition.Check)
	return problems
}

// New registers an instance of the unit.
func (u *TypedUnit[Args, Outputs]) New(ctx *pulumi.Context, name string, args *Args, opts ...pulumi.ResourceOption) (*Outputs, error) {
	if args == nil {
		args = new(Args)
	}
	fields := reflect.ValueOf(args).Elem()
	settings, inputs := map[string]future{}, map[string]future{}
	for _, p := range u.Spec().Settings.Properties {
		if field := fields.FieldByIndex(p.index); !field.IsNil() {
			output := field.MethodByName("ToOutput").Call([]reflect.Value{reflect.ValueOf(context.Background())})[0]
			settings[p.Name] = expand(output.Interface().(pulumi.Output))
		}
	}
	for _, p := range u.Spec().Inputs {
		if source := *wireAt(fields, p); source != nil {
			inputs[p.Name] = source
		}
	}
	return u.construct(ctx, name, settings, inputs, nil, opts)
}

func (u *TypedUnit[Args, Outputs]) Instantiate(ctx *pulumi.Context, instance Instance, opts ...pulumi.ResourceOption) (map[string]AnyWire, error) {
	settings, inputs, err := u.Spec().futures(instance)
	if err != nil {
		return nil, err
	}
	_, outputs, err := u.instantiate(ctx, instance.Name, settings, inputs, instance.Unused, opts)
	return outputs, err
}

// futures returns one future for each setting and each input of an instance.
func (s *Spec) futures(instance Instance) (settings, inputs map[string]future, err error) {
	settings, inputs = map[string]future{}, map[string]future{}
	for key, value := range instance.Settings.All {
		settings[key] = pulumix.Val(fromProperty(value))
	}
	for key, sources := range instance.Inputs {
		switch p, ok := s.Input(key); {
		case !ok || !p.Multiple && (len(sources) != 1 || sources[0].multiple):
			return nil, nil, &UnitError{instance.Name, s.ID, fmt.Errorf("the wires into %q do not fit an input", key)}
		case p.Multiple:
			inputs[key] = gather(sources)
		default:
			inputs[key] = sources[0].future
		}
	}
	return settings, inputs, nil
}

func (u *TypedUnit[Args, Outputs]) instantiate(
	ctx *pulumi.Context, name string, settings, inputs map[string]future, unused []string, opts []pulumi.ResourceOption,
) (pulumi.Resource, map[string]AnyWire, error) {
	instance, err := u.construct(ctx, name, settings, inputs, unused, opts)
	if err != nil {
		return nil, nil, err
	}
	outputs := map[string]AnyWire{}
	for _, p := range u.Spec().Outputs {
		outputs[p.Name] = AnyWire{*wireAt(reflect.ValueOf(instance).Elem(), p), p.Multiple}
	}
	return any(instance).(pulumi.Resource), outputs, nil
}

func wireAt(owner reflect.Value, p Port) *future {
	return owner.FieldByIndex(p.index).Addr().Interface().(port).source()
}
