package contract

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// conform checks a tree against a type, and returns it with defaults filled in and secret fields marked.
// Unknown values pass.
func (t *Type) conform(value tree, path []string, problems *[]Problem) tree {
	value, secret := reveal(value)
	if isUnknown(value) {
		return value
	}
	if len(*problems) >= maxProblems {
		return secretIf(secret, value)
	}
	fail := func(format string, args ...any) {
		*problems = append(*problems, Problem{slices.Clone(path), fmt.Sprintf(format, args...)})
	}
	fits := false
	switch v := value.(type) {
	case nil:
		fail("expected %s, got nothing", t.Kind.phrase())
		return nil
	case string:
		if fits = t.Kind == KindString; fits && t.Enum != nil && !slices.Contains(t.Enum, v) {
			fail("%q is not a valid value; %s", v, Suggest(v, t.Enum))
		}
	case bool:
		fits = t.Kind == KindBoolean
	case float64:
		fits = t.Kind == KindNumber || t.Kind == KindInteger && v == math.Trunc(v) && math.Abs(v) <= 1<<53
	case []tree:
		if fits = t.Kind == KindList; fits {
			list := make([]tree, len(v))
			for i, item := range v {
				list[i] = t.Elem.conform(item, append(path, strconv.Itoa(i)), problems)
			}
			value = list
		}
	case map[string]tree:
		if fits = t.Kind == KindMap || t.Kind == KindObject; fits {
			value = t.conformFields(v, path, problems)
		}
	}
	switch got := kindOf(value); {
	case fits:
	case t.Kind == KindString && (got == KindNumber || got == KindBoolean):
		// Pulumi YAML has already made 1.1 of 1.10, so the text cannot be had back.
		fail("expected text, got %s; put it in quotes", got.phrase())
	default:
		fail("expected %s, got %s", t.Kind.phrase(), got.phrase())
	}
	return secretIf(secret, value)
}

func (t *Type) conformFields(given map[string]tree, path []string, problems *[]Problem) map[string]tree {
	object := make(map[string]tree, len(given))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if t.Kind == KindMap {
			object[key] = t.Elem.conform(given[key], append(path, key), problems)
		} else if _, ok := t.Property(key); !ok && len(*problems) < maxProblems {
			*problems = append(*problems, Problem{slices.Concat(path, []string{key}), "unknown field; " + Suggest(key, t.Names())})
		}
	}
	for i := range t.Properties {
		p := &t.Properties[i]
		if value := p.conform(given[p.Name], append(path, p.Name), problems); value != nil {
			object[p.Name] = value
		}
	}
	return object
}

func (p *Property) conform(value tree, path []string, problems *[]Problem) tree {
	fail := func(format string, args ...any) tree {
		*problems = append(*problems, Problem{slices.Clone(path), fmt.Sprintf(format, args...)})
		return nil
	}
	if value == nil && p.Default != nil {
		_ = json.Unmarshal(p.Default, &value) // The default was checked when the type was described.
	}
	plain, _ := reveal(value)
	switch v := plain.(type) {
	case nil:
		if p.Required {
			return fail("is required")
		}
		return nil
	case float64:
		if p.Min != nil && v < float64(*p.Min) {
			return fail("must be at least %d", *p.Min)
		}
		if p.Max != nil && v > float64(*p.Max) {
			return fail("must be at most %d", *p.Max)
		}
	case []tree:
		if p.Min != nil && len(v) < *p.Min {
			return fail("needs at least %d items, and has %d", *p.Min, len(v))
		}
		if p.Max != nil && len(v) > *p.Max {
			return fail("has %d items, and the limit is %d", len(v), *p.Max)
		}
	}
	return secretIf(p.Secret, p.Type.conform(value, path, problems))
}
