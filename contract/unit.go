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
	// Build sets every output. Each arg and input that it is given resolves only once all settings have passed their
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
	Instantiate(ctx *pulumi.Context, name string, settings property.Map, inputs map[string][]AnyWire, opts ...pulumi.ResourceOption) (map[string]AnyWire, error)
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
	return u.construct(ctx, name, settings, inputs, opts)
}

func (u *TypedUnit[Args, Outputs]) Instantiate(
	ctx *pulumi.Context, name string, values property.Map, wires map[string][]AnyWire, opts ...pulumi.ResourceOption,
) (map[string]AnyWire, error) {
	settings, inputs, err := u.Spec().futures(name, values, wires)
	if err != nil {
		return nil, err
	}
	_, outputs, err := u.instantiate(ctx, name, settings, inputs, opts)
	return outputs, err
}

// futures returns one future for each setting and each input of an instance.
func (s *Spec) futures(name string, values property.Map, wires map[string][]AnyWire) (settings, inputs map[string]future, err error) {
	settings, inputs = map[string]future{}, map[string]future{}
	for key, value := range values.All {
		settings[key] = pulumix.Val(fromProperty(value))
	}
	for key, sources := range wires {
		switch p, ok := s.Input(key); {
		case !ok || !p.Multiple && (len(sources) != 1 || sources[0].multiple):
			return nil, nil, &UnitError{name, s.ID, fmt.Errorf("the wires into %q do not fit an input", key)}
		case p.Multiple:
			inputs[key] = gather(sources)
		default:
			inputs[key] = sources[0].future
		}
	}
	return settings, inputs, nil
}

func (u *TypedUnit[Args, Outputs]) instantiate(
	ctx *pulumi.Context, name string, settings, inputs map[string]future, opts []pulumi.ResourceOption,
) (pulumi.Resource, map[string]AnyWire, error) {
	instance, err := u.construct(ctx, name, settings, inputs, opts)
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

// A Scope is one instance of a unit, as its Build function sees it.
type Scope struct {
	ctx       *pulumi.Context
	name      string
	component pulumi.Resource
	blame     func(error) error
	given     func(name string) bool
}

// Context returns the Pulumi program's context.
func (s *Scope) Context() *pulumi.Context { return s.ctx }

// Name returns the instance's name. The names of its resources must start with it, or they will not follow a rename.
func (s *Scope) Name() string { return s.name }

// Parent returns the option that puts a resource under the instance.
func (s *Scope) Parent() pulumi.ResourceOrInvokeOption { return pulumi.Parent(s.component) }

// Given reports whether an arg or secret was set, or an input connected. A default does not count.
func (s *Scope) Given(name string) bool { return s.given(name) }

// Warn shows a warning under the instance.
func (s *Scope) Warn(format string, args ...any) {
	// A message that cannot be delivered means that the engine is gone, which the next call reports.
	_ = s.ctx.Log.Warn(fmt.Sprintf(format, args...), &pulumi.LogArgs{Resource: s.component})
}

// Note shows a line of information under the instance, in every preview and update.
func (s *Scope) Note(format string, args ...any) {
	_ = s.ctx.Log.Info(NoteMark+fmt.Sprintf(format, args...), &pulumi.LogArgs{Resource: s.component})
}
