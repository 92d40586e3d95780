package contract

import (
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
)

// A tree is a value as it travels: nil, bool, float64, string, []tree, map[string]tree, or one of the two
// markers below. Trees are never changed, so wires share their branches.
//
// The markers are Pulumi outputs. That lets Pulumi's own marshaller keep them wherever they sit in a tree.
type tree = any

type unknownMarker struct{ pulumi.Output }

type secretMarker struct {
	pulumi.Output
	element tree
}

var unknown tree = unknownMarker{pulumi.UnsafeUnknownOutput(nil)}

func isUnknown(t tree) bool {
	_, ok := t.(unknownMarker)
	return ok
}

// secretIf marks a tree as secret when the condition holds and there is something to hide.
func secretIf(condition bool, t tree) tree {
	switch t.(type) {
	case nil, unknownMarker, secretMarker:
		return t
	}
	if !condition {
		return t
	}
	return secretMarker{pulumi.ToSecret(pulumix.Val(t)), t}
}

// reveal takes the secret marker off the top of a tree.
func reveal(t tree) (element tree, wasSecret bool) {
	if s, ok := t.(secretMarker); ok {
		return s.element, true
	}
	return t, false
}

// at returns the branch at a path. Inside something unknown it is unknown, and inside something secret, secret.
func at(t tree, path ...string) tree {
	if len(path) == 0 || isUnknown(t) {
		return t
	}
	t, secret := reveal(t)
	object, _ := t.(map[string]tree)
	return secretIf(secret, at(object[path[0]], path[1:]...))
}

// replaced returns a tree with another branch at a path.
func replaced(t tree, path []string, branch tree) tree {
	if len(path) == 0 {
		return branch
	}
	if isUnknown(t) {
		return t
	}
	t, secret := reveal(t)
	old, _ := t.(map[string]tree)
	object := make(map[string]tree, len(old)+1)
	maps.Copy(object, old)
	object[path[0]] = replaced(old[path[0]], path[1:], branch)
	return secretIf(secret, object)
}

// mapChildren returns a list or an object with f applied to each child, and any other tree as it is.
func mapChildren(t tree, f func(tree) tree) tree {
	switch t := t.(type) {
	case secretMarker:
		return secretIf(true, mapChildren(t.element, f))
	case []tree:
		list := make([]tree, len(t))
		for i, item := range t {
			list[i] = f(item)
		}
		return list
	case map[string]tree:
		object := make(map[string]tree, len(t))
		for key, item := range t {
			object[key] = f(item)
		}
		return object
	}
	return t
}

// secretTexts lists the strings that a tree marks as secret.
func secretTexts(t tree, secret bool) (texts []string) {
	switch t := t.(type) {
	case secretMarker:
		return secretTexts(t.element, true)
	case string:
		if secret && t != "" {
			return []string{t}
		}
	case []tree:
		for _, item := range t {
			texts = append(texts, secretTexts(item, secret)...)
		}
	case map[string]tree:
		return secretTexts(slices.Collect(maps.Values(t)), secret)
	}
	return texts
}

func fromProperty(v property.Value) tree {
	var t tree
	switch {
	case v.IsComputed():
		t = unknown
	case v.IsBool():
		t = v.AsBool()
	case v.IsNumber():
		t = v.AsNumber()
	case v.IsString():
		t = v.AsString()
	case v.IsArray():
		list := make([]tree, 0, v.AsArray().Len())
		for _, item := range v.AsArray().All {
			list = append(list, fromProperty(item))
		}
		t = list
	case v.IsMap():
		object := make(map[string]tree, v.AsMap().Len())
		for key, item := range v.AsMap().All {
			object[key] = fromProperty(item)
		}
		t = object
	}
	return secretIf(v.Secret(), t)
}

func toProperty(t tree) property.Value {
	switch t := t.(type) {
	case unknownMarker:
		return property.New(property.Computed)
	case secretMarker:
		return toProperty(t.element).WithSecret(true)
	case bool:
		return property.New(t)
	case float64:
		return property.New(t)
	case string:
		return property.New(t)
	case []tree:
		list := make([]property.Value, len(t))
		for i, item := range t {
			list[i] = toProperty(item)
		}
		return property.New(list)
	case map[string]tree:
		object := make(map[string]property.Value, len(t))
		for key, item := range t {
			object[key] = toProperty(item)
		}
		return property.New(object)
	}
	return property.Value{}
}
