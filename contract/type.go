package contract

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/metrostate-io/metrostate/entities"
)

// Kind is the shape of a value.
type Kind string

const (
	KindString  Kind = "string"
	KindInteger Kind = "integer"
	KindNumber  Kind = "number"
	KindBoolean Kind = "boolean"
	KindList    Kind = "list"
	KindMap     Kind = "map"
	KindObject  Kind = "object"
)

// A Type describes values. Validation, the codec and every schema work from it. Types are shared: do not change one.
type Type struct {
	Kind Kind `json:"kind"`
	// Symbol is the Go type behind an object or an enum, as import/path.Name.
	Symbol string `json:"symbol,omitzero"`
	// Enum lists the values that a string may take. Empty allows all.
	Enum []string `json:"enum,omitzero"`
	// Elem is the type of the items of a list or a map.
	Elem *Type `json:"elem,omitzero"`
	// Properties are the fields of an object, in declared order.
	Properties []Property `json:"properties,omitzero"`
}

// A Property is a field of an object, or an arg, secret or port of a unit.
type Property struct {
	Name string `json:"name"`
	// Symbol is the Go field whose comment describes the property, as import/path.Type.Field.
	Symbol   string `json:"symbol"`
	Type     *Type  `json:"type"`
	Required bool   `json:"required,omitzero"`
	Secret   bool   `json:"secret,omitzero"`
	// Default is the value, as JSON, that stands in when none is given.
	Default json.RawMessage `json:"default,omitzero"`
	// Min and Max bound a number, or the length of a list.
	Min *int `json:"min,omitzero"`
	Max *int `json:"max,omitzero"`

	index    []int
	omitZero bool
}

// Property finds a field of an object.
func (t *Type) Property(name string) (*Property, bool) {
	i := slices.IndexFunc(t.Properties, func(p Property) bool { return p.Name == name })
	if i < 0 {
		return nil, false
	}
	return &t.Properties[i], true
}

// Names lists the fields of an object.
func (t *Type) Names() []string {
	names := make([]string, len(t.Properties))
	for i, p := range t.Properties {
		names[i] = p.Name
	}
	return names
}

// TypeOf describes a Go type. It panics on one that JSON cannot carry. Recursive types are not supported.
func TypeOf[T any]() *Type { return typeOf(reflect.TypeFor[T]()) }

var types sync.Map // reflect.Type to *Type

func typeOf(goType reflect.Type) *Type {
	if t, ok := types.Load(goType); ok {
		return t.(*Type)
	}
	t := &Type{}
	switch kind := goType.Kind(); {
	case kind == reflect.Pointer:
		return typeOf(goType.Elem())
	case kind == reflect.String:
		t.Kind = KindString
		if values := reflect.Zero(goType).MethodByName("Values"); values.IsValid() {
			t.Symbol = symbol(goType)
			for _, value := range values.Call(nil)[0].Seq2() {
				t.Enum = append(t.Enum, value.String())
			}
		}
	case kind == reflect.Bool:
		t.Kind = KindBoolean
	case kind == reflect.Float64:
		t.Kind = KindNumber
	case reflect.Zero(goType).CanInt():
		t.Kind = KindInteger
	case kind == reflect.Slice:
		t.Kind, t.Elem = KindList, typeOf(goType.Elem())
	case kind == reflect.Map && goType.Key().Kind() == reflect.String:
		t.Kind, t.Elem = KindMap, typeOf(goType.Elem())
	case kind == reflect.Struct:
		t.Kind, t.Symbol = KindObject, symbol(goType)
		for _, field := range taggedFields(goType, "json") {
			t.Properties = append(t.Properties, propertyOf(goType, field, "json", field.Type))
		}
	default:
		panic(fmt.Sprintf("contract: %v cannot travel on a wire", goType))
	}
	shared, _ := types.LoadOrStore(goType, t)
	return shared.(*Type)
}

func symbol(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// taggedFields lists the fields that carry a tag, those of embedded structs included.
func taggedFields(t reflect.Type, tag string) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
		name := f.Tag.Get(tag)
		return name == "" || name == "-"
	})
}

func propertyOf(owner reflect.Type, field reflect.StructField, tag string, valueType reflect.Type) Property {
	if len(field.Index) > 1 {
		owner = owner.FieldByIndex(field.Index[:len(field.Index)-1]).Type
	}
	options := strings.Split(field.Tag.Get(tag), ",")
	p := Property{
		Name:     options[0],
		Symbol:   symbol(owner) + "." + field.Name,
		Type:     typeOf(valueType),
		Secret:   field.Tag.Get("secret") == "true" || valueType == reflect.TypeFor[entities.Secret](),
		Min:      bound(field, "min"),
		Max:      bound(field, "max"),
		index:    field.Index,
		omitZero: slices.ContainsFunc(options[1:], func(o string) bool { return o == "omitzero" || o == "omitempty" || o == "optional" }),
	}
	if text, ok := field.Tag.Lookup("default"); ok {
		if p.Default = json.RawMessage(text); p.Type.Kind == KindString {
			p.Default, _ = json.Marshal(text)
		}
		if !json.Valid(p.Default) {
			panic(fmt.Sprintf("contract: the default of %s is not JSON", p.Symbol))
		}
	}
	p.Required = !p.omitZero && p.Default == nil
	return p
}

func bound(field reflect.StructField, tag string) *int {
	text, ok := field.Tag.Lookup(tag)
	if !ok {
		return nil
	}
	n, err := strconv.Atoi(text)
	if err != nil {
		panic(fmt.Sprintf("contract: the %s of %s is not an integer", tag, field.Name))
	}
	return &n
}
