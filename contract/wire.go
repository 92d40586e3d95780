package contract

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
)

// A Wire carries a T between units. Unlike a Pulumi output it is unknown and secret field by field: a cluster whose
// endpoints are about to change still has a known id, and only its kubeconfig is encrypted.
//
// A Wire is a [pulumi.Input], so it can be exported as it is, and a [pulumix.Input] of T, so it can be an arg or go
// to [pulumix.Apply]. In that second use it is one output: unknown if any part is, and secret if any part is.
// The zero Wire is an input left unconnected.
type Wire[T any] struct{ future }

// A future is a Pulumi output whose value is a tree.
type future = pulumi.Output

// ToOutput returns the wire as a single Pulumi output.
func (w Wire[T]) ToOutput(context.Context) pulumix.Output[T] {
	return collapse(w.future, reflect.TypeFor[pulumix.Output[T]](), false).(pulumix.Output[T])
}

// port lets reflection read and fill a Wire of any type.
type port interface {
	valueType() reflect.Type
	source() *future
}

func (w *Wire[T]) valueType() reflect.Type { return reflect.TypeFor[T]() }
func (w *Wire[T]) source() *future         { return &w.future }

// Known returns a wire that carries a value.
func Known[T any](value T) Wire[T] { return Wire[T]{pulumix.Val(encode(value))} }

// Unknown returns a wire whose value a preview cannot tell.
func Unknown[T any]() Wire[T] { return Wire[T]{pulumix.Val(unknown)} }

// From returns a wire that carries a Pulumi input, such as the output of another provider.
func From[T any](input pulumix.Input[T]) Wire[T] {
	if w, ok := input.(Wire[T]); ok {
		return w
	}
	return Wire[T]{expand(input.ToOutput(context.Background()))}
}

// Field returns one field of a wire, known and secret as that field is. The selector returns the field's address:
//
//	id := contract.Field(cluster, func(c *entities.K8sCluster) *string { return &c.ID })
func Field[T, F any](w Wire[T], selector func(*T) *F) Wire[F] {
	path := pathOf(selector)
	return Wire[F]{compute(func(r *Reader) (tree, error) { return at(r.await(w.future), path...), nil })}
}

// With returns a wire with some fields taken from other wires. Each field stays known and secret as it was.
func With[T any](w Wire[T], fields ...Assignment[T]) Wire[T] {
	return Wire[T]{compute(func(r *Reader) (tree, error) {
		value := r.await(w.future)
		for _, field := range fields {
			value = TypeOf[T]().markSecrets(replaced(value, field.path, r.await(field.value)), field.path)
		}
		return value, nil
	})}
}

// An Assignment gives one field of a T its value, for [With].
type Assignment[T any] struct {
	path  []string
	value future
}

// Set assigns a wire or an arg to the field that a selector names, as in [Field].
func Set[T, F any](selector func(*T) *F, value pulumix.Input[F]) Assignment[T] {
	return Assignment[T]{pathOf(selector), From(value).future}
}

// Each returns one field of every item of a list.
func Each[T, F any](list Wire[[]T], selector func(*T) *F) Wire[[]F] {
	path := pathOf(selector)
	return Wire[[]F]{compute(func(r *Reader) (tree, error) {
		return mapChildren(r.await(list.future), func(item tree) tree { return at(item, path...) }), nil
	})}
}

// Blank returns a list in which one field is unknown for the chosen items.
func Blank[T, F any](list Wire[[]T], selector func(*T) *F, chosen func(index int) bool) Wire[[]T] {
	path := pathOf(selector)
	return Wire[[]T]{compute(func(r *Reader) (tree, error) {
		items, secret := reveal(r.await(list.future))
		if _, ok := items.([]tree); !ok {
			return items, nil
		}
		index := -1
		return secretIf(secret, mapChildren(items, func(item tree) tree {
			if index++; chosen(index) {
				return replaced(item, path, unknown)
			}
			return item
		})), nil
	})}
}

// List gathers single wires for a multiple input.
func List[T any](items ...Wire[T]) Wire[[]T] {
	sources := make([]AnyWire, len(items))
	for i, item := range items {
		sources[i] = AnyWire{future: item.future}
	}
	return Wire[[]T]{gather(sources)}
}

// Concat joins lists for a multiple input.
func Concat[T any](lists ...Wire[[]T]) Wire[[]T] {
	sources := make([]AnyWire, len(lists))
	for i, list := range lists {
		sources[i] = AnyWire{future: list.future, multiple: true}
	}
	return Wire[[]T]{gather(sources)}
}

// After returns w once another wire has resolved, so that what uses the result depends on what made both.
func After[T, U any](w Wire[T], first Wire[U]) Wire[T] {
	return Wire[T]{compute(func(r *Reader) (tree, error) {
		r.await(first.future)
		return r.await(w.future), nil
	})}
}

// An AnyWire is an output of a unit whose type is known only at run time. Like a [Wire], it is a [pulumi.Input].
type AnyWire struct {
	future
	multiple bool
}

// gather makes one flat list of single values and lists.
func gather(sources []AnyWire) future {
	return compute(func(r *Reader) (tree, error) {
		list, known := []tree{}, true
		for _, source := range sources {
			if source.future == nil && !source.multiple {
				return nil, errors.New("one of the wires is not connected")
			}
			t := r.await(source.future)
			if !source.multiple {
				list = append(list, t)
				continue
			}
			t, secret := reveal(t)
			known = known && !isUnknown(t)
			items, _ := t.([]tree)
			for _, item := range items {
				list = append(list, secretIf(secret, item))
			}
		}
		if !known {
			return unknown, nil
		}
		return list, nil
	})
}

// expand turns an ordinary output into a future.
func expand(output pulumi.Output) future {
	return compute(func(r *Reader) (tree, error) {
		result := r.awaitOutput(output)
		switch {
		case !result.Known:
			return unknown, nil
		case result.Value == nil:
			return nil, nil
		}
		return secretIf(result.Secret, encodeValue(reflect.ValueOf(result.Value))), nil
	})
}

// collapse turns a future into an output of the given pulumix.Output type. With keepFieldSecrets, a secret that sits in a
// field declared secret does not make the whole output secret.
func collapse(f future, outputType reflect.Type, keepFieldSecrets bool) pulumi.Output {
	typed := reflect.New(outputType).Elem()
	valueType := typed.Interface().(pulumi.Output).ElementType()
	nested := compute(func(r *Reader) (tree, error) {
		t := r.await(f)
		var found decoding
		value := reflect.New(valueType).Elem()
		if err := found.into(value, t, false); err != nil || found.unknown {
			return unknown, err
		}
		return secretIf(found.secret || !keepFieldSecrets && toProperty(t).HasSecrets(), value.Interface()), nil
	})
	// A future is untyped and resolves to another output, and pulumix copes with neither. This copy is typed and flat.
	typed.Field(0).Set(reflect.ValueOf(nested).Field(0))
	return pulumi.OutputWithDependencies(context.Background(), typed.Interface().(pulumi.Output))
}

func awaitOutput(output pulumi.Output) (internals.UnsafeAwaitOutputResult, error) {
	return internals.UnsafeAwaitOutput(context.Background(), output)
}

// pathOf finds the field whose address a selector returns.
func pathOf[T, F any](selector func(*T) *F) []string {
	var probe T
	target := reflect.ValueOf(selector(&probe))
	var search func(v reflect.Value) []string
	search = func(v reflect.Value) []string {
		if v.Kind() != reflect.Struct {
			return nil
		}
		for _, p := range typeOf(v.Type()).Properties {
			field := v.FieldByIndex(p.index)
			if field.Addr().Equal(target) {
				return []string{p.Name}
			}
			if rest := search(field); rest != nil {
				return append([]string{p.Name}, rest...)
			}
		}
		return nil
	}
	path := search(reflect.ValueOf(&probe).Elem())
	if path == nil {
		panic(fmt.Sprintf("contract: a selector must return the address of a field of %T", probe))
	}
	return path
}

// markSecrets marks the branch at a path if it lies in a field declared secret.
func (t *Type) markSecrets(value tree, path []string) tree {
	for i, name := range path {
		p, _ := t.Property(name)
		if p.Secret {
			return replaced(value, path[:i+1], secretIf(true, at(value, path[:i+1]...)))
		}
		t = p.Type
	}
	return value
}
