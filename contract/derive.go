package contract

import (
	"context"
	"runtime"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/internals"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/entities"
)

// Derive computes a wire from other wires and inputs. f runs in a goroutine of its own and reads them with [Get]:
//
//	url := contract.Derive(func(r *contract.Reader) (string, error) {
//		return "https://" + contract.Get(r, host) + contract.Get(r, path), nil
//	})
//
// The result depends on all that f read. It is unknown if f got something unknown, and secret if f got something
// secret, other than an entity's own secret fields. f must not register resources.
func Derive[T any](f func(*Reader) (T, error)) Wire[T] {
	return Wire[T]{compute(func(r *Reader) (tree, error) {
		value, err := f(r)
		return encode(value), redactError(err, r.secrets...)
	})}
}

// DeriveWire is [Derive] for a result that is itself a wire, and so may be known only in part.
func DeriveWire[T any](f func(*Reader) (Wire[T], error)) Wire[T] {
	return Wire[T]{compute(func(r *Reader) (tree, error) {
		w, err := f(r)
		if err != nil {
			return nil, redactError(err, r.secrets...)
		}
		return r.await(w.future), nil
	})}
}

// A Reader reads wires for one call of [Derive]. It must stay on that call's goroutine.
type Reader struct {
	dependencies []pulumi.Resource
	secret       bool
	// secrets are the secret values that were read, which an error must not show.
	secrets []tree
	result  tree
	err     error
}

// Get waits for an input and returns its value. If any part of it is unknown, or it failed, Get does not return:
// the derivation ends there, as unknown or with that failure. An input that is not set gives the zero value.
func Get[T any](r *Reader, input pulumix.Input[T]) T {
	value, known := Peek(r, input)
	if !known {
		r.end(unknown, nil)
	}
	return value
}

// Peek is [Get] for a value that is of use even in part. Its unknown parts are zero, and known says there are none.
func Peek[T any](r *Reader, input pulumix.Input[T]) (value T, known bool) {
	switch input := input.(type) {
	case nil:
		return value, true
	case Wire[T]:
		t := r.await(input.future)
		r.secrets = append(r.secrets, t)
		value, found, err := decode[T](t)
		if err != nil {
			r.end(nil, err)
		}
		r.secret = r.secret || found.secret
		return value, !found.unknown
	}
	result := r.awaitOutput(input.ToOutput(context.Background()))
	r.secret = r.secret || result.Secret
	if value, _ = result.Value.(T); result.Secret && result.Known {
		r.secrets = append(r.secrets, secretIf(true, encode(value)))
	}
	return value, result.Known
}

// Env returns a secret that is read from an environment variable at each use, as ${env:NAME} is in a graph.
func Env(name string) pulumix.Input[string] { return pulumi.String("${env:" + name + "}") }

// File returns a secret that is read from a file at each use, as ${file:PATH} is in a graph.
func File(path string) pulumix.Input[string] { return pulumi.String("${file:" + path + "}") }

// GetSecret is [Get] for one of a unit's secrets. It leaves the rest of the result readable, so the value must go
// only into a field of its own type, which is secret wherever it travels.
func GetSecret(r *Reader, input pulumix.Input[string]) entities.Secret {
	wasSecret := r.secret
	value := Get(r, input)
	r.secret = wasSecret
	return entities.Secret(value)
}

func (r *Reader) end(result tree, err error) {
	r.result, r.err = result, err
	runtime.Goexit()
}

func (r *Reader) awaitOutput(output pulumi.Output) internals.UnsafeAwaitOutputResult {
	result, err := awaitOutput(output)
	if err != nil {
		r.end(nil, err)
	}
	r.dependencies = append(r.dependencies, result.Dependencies...)
	return result
}

func (r *Reader) await(f future) tree {
	t, err := r.try(f)
	if err != nil {
		r.end(nil, err)
	}
	return t
}

func (r *Reader) try(f future) (tree, error) {
	if f == nil {
		return nil, nil
	}
	result, err := awaitOutput(f)
	r.dependencies = append(r.dependencies, result.Dependencies...)
	if !result.Known {
		return unknown, err
	}
	return secretIf(result.Secret, result.Value), err
}

// compute runs f in a goroutine of its own, and returns the future of its result.
//
// This package never names pulumi.AnyOutput. Its methods reach every output type, and the compiler would then
// instantiate them all again in each package of units, at ten seconds a package.
func compute(f func(*Reader) (tree, error)) future {
	output, resolve, reject := pulumi.NewOutput() //nolint:staticcheck // Wires have no context. Registering a unit's outputs waits for them.
	go func() {
		var r Reader
		defer func() {
			if r.err != nil {
				reject(r.err)
				return
			}
			resolve(pulumi.OutputWithDependencies(context.Background(), pulumix.Val(secretIf(r.secret, r.result)), r.dependencies...))
		}()
		r.result, r.err = f(&r)
	}()
	return output
}
