package contract

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/metrostate-io/metrostate/entities"
)

// A Spec describes a unit to the tools that do not know its Go types.
type Spec struct {
	// ID is the unit's dotted type id, as graph files write it.
	ID string `json:"id"`
	// Token is the unit's type in Pulumi.
	Token string `json:"token"`
	// Symbol is the Go type whose comment describes the unit.
	Symbol   string `json:"symbol"`
	Title    string `json:"title"`
	Category string `json:"category"`
	// Icon is an Iconify id.
	Icon string `json:"icon"`
	// Settings is an object whose properties are the unit's args and, where marked so, its secrets.
	Settings *Type  `json:"settings"`
	Inputs   []Port `json:"inputs"`
	Outputs  []Port `json:"outputs"`
}

// A Port is an input or an output of a unit. Its Type is the entity's, or a list of that when it is multiple.
type Port struct {
	Property
	Entity   entities.Meta `json:"entity"`
	Multiple bool          `json:"multiple,omitzero"`
}

// Input finds an input by name.
func (s *Spec) Input(name string) (*Port, bool) { return findPort(s.Inputs, name) }

// Output finds an output by name.
func (s *Spec) Output(name string) (*Port, bool) { return findPort(s.Outputs, name) }

func findPort(ports []Port, name string) (*Port, bool) {
	i := slices.IndexFunc(ports, func(p Port) bool { return p.Name == name })
	if i < 0 {
		return nil, false
	}
	return &ports[i], true
}

// describe reads a unit's two structs. It panics on a declaration that breaks the contract.
func describe(spec Spec, family Family, args, outputs reflect.Type) *Spec {
	module, _, dotted := strings.Cut(spec.ID, ".")
	if !dotted || !reflect.PointerTo(outputs).Implements(reflect.TypeFor[pulumi.ComponentResource]()) {
		panic(fmt.Sprintf("contract: unit %q needs a dotted id, and outputs that embed pulumi.ResourceState", spec.ID))
	}
	spec.Token = family.Package + ":" + module + ":" + outputs.Name()
	spec.Symbol, spec.Category = symbol(outputs), family.Category
	spec.Settings = &Type{Kind: KindObject, Symbol: symbol(args)}
	seen := map[string]bool{}
	for _, field := range taggedFields(args, "unit") {
		var p Property
		if valueType, isArg := inputValueType(field.Type); isArg {
			p = propertyOf(args, field, "unit", valueType)
			spec.Settings.Properties = append(spec.Settings.Properties, p)
		} else {
			spec.Inputs = append(spec.Inputs, portOf(args, field))
			p = spec.Inputs[len(spec.Inputs)-1].Property
		}
		if seen[p.Name] {
			panic(fmt.Sprintf("contract: unit %s declares %q twice", spec.ID, p.Name))
		}
		seen[p.Name] = true
	}
	for _, field := range taggedFields(outputs, "unit") {
		spec.Outputs = append(spec.Outputs, portOf(outputs, field))
	}
	if len(spec.Outputs) == 0 {
		panic(fmt.Sprintf("contract: unit %s needs an output, by which other units can follow it", spec.ID))
	}
	return &spec
}

// outputType returns pulumix.Output[T] for the interface pulumix.Input[T].
func outputType(input reflect.Type) reflect.Type {
	method, _ := input.MethodByName("ToOutput")
	return method.Type.Out(0)
}

// inputValueType returns T for the interface pulumix.Input[T].
func inputValueType(t reflect.Type) (reflect.Type, bool) {
	if _, ok := t.MethodByName("ToOutput"); !ok || t.Kind() != reflect.Interface {
		return nil, false
	}
	return reflect.Zero(outputType(t)).Interface().(pulumi.Input).ElementType(), true
}

func portOf(owner reflect.Type, field reflect.StructField) Port {
	wire, ok := reflect.New(field.Type).Interface().(port)
	if !ok {
		panic(fmt.Sprintf("contract: %v.%s must be a contract.Wire or, among args, a pulumix.Input", owner, field.Name))
	}
	entityType := wire.valueType()
	multiple := entityType.Kind() == reflect.Slice
	if multiple {
		entityType = entityType.Elem()
	}
	entity, ok := reflect.Zero(entityType).Interface().(entities.Entity)
	if !ok {
		panic(fmt.Sprintf("contract: %v.%s must carry an entity, or a list of them", owner, field.Name))
	}
	return Port{Property: propertyOf(owner, field, "unit", wire.valueType()), Entity: entity.EntityMeta(), Multiple: multiple}
}
