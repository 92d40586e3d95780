package contract

import (
	"fmt"
	"reflect"
	"strings"
)

// LastOutputs returns the outputs that a unit registered in an earlier run, as the fields of T with a pulumi tag name
// them. They are zero for a new unit, and secrets are revealed. Like [Lookup.Invoke], it waits: call it inside [Derive].
func LastOutputs[T any](s *Scope) (T, error) {
	var reply struct {
		State T `pulumi:"state"`
	}
	// Read through a Reader, the URN would make the unit's own resources depend on the unit, and so on themselves.
	urn, err := awaitOutput(s.component.URN())
	if err == nil {
		err = askEngine(s, "getResource", "urn", fmt.Sprint(urn.Value), &reply)
	}
	return reply.State, err
}

// SavedOutputs is [LastOutputs] for each resource in the saved state whose type has a prefix, declared in this run or not.
// It has the engine load the whole state again, which crashes it if there is none: see [Call.StackIsNew].
func SavedOutputs[T any](s *Scope, typePrefix string) (all []T, err error) {
	stack := s.ctx.Stack()
	// Backends without organizations give this one, and some of them do not take it back.
	if organization := s.ctx.Organization(); organization != "organization" {
		stack = organization + "/" + s.ctx.Project() + "/" + stack
	}
	read := func(reply any) error {
		return askEngine(s, "readStackResourceOutputs", "stackName", stack, reply)
	}
	var index struct {
		Resources map[string]struct {
			Type string `pulumi:"type"`
		} `pulumi:"outputs"`
	}
	if err := read(&index); err != nil {
		return nil, err
	}

	// The SDK decodes every entry of a map, and fails on another package's output that has a name of T's and not its
	// shape. So the second read goes into a struct with a field for each wanted URN.
	type saved struct {
		Outputs T `pulumi:"outputs"`
	}
	field := func(name, key string, t reflect.Type) reflect.StructField {
		return reflect.StructField{Name: name, Type: t, Tag: reflect.StructTag(fmt.Sprintf("pulumi:%q", key))}
	}
	var wanted []reflect.StructField
	for urn, resource := range index.Resources {
		if strings.HasPrefix(resource.Type, typePrefix) {
			wanted = append(wanted, field(fmt.Sprint("R", len(wanted)), urn, reflect.TypeFor[saved]()))
		}
	}
	reply := reflect.New(reflect.StructOf([]reflect.StructField{field("Resources", "outputs", reflect.StructOf(wanted))}))
	if err := read(reply.Interface()); err != nil {
		return nil, err
	}
	for _, resource := range reply.Elem().Field(0).Fields() {
		all = append(all, resource.Interface().(saved).Outputs)
	}
	return all, nil
}

// askEngine calls one of the engine's own functions. A plain Invoke would fail on a secret in the reply.
func askEngine(s *Scope, function, key, value string, reply any) error {
	_, err := s.ctx.InvokePackageRaw("pulumi:pulumi:"+function, map[string]string{key: value}, reply, "")
	return err
}
