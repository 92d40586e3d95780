package contract

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"
)

// A vault carries secrets through languages that cannot keep one inside a value. Pulumi's SDKs make such a value secret
// as a whole, and Pulumi YAML turns the secret into an empty map. So an output with a secret in it leaves as one secret,
// and gets its own marks back if it returns unchanged. Without that, no diff downstream could be read.
type vault struct {
	originals sync.Map // by digest
}

func (v *vault) seal(value tree, t *Type) tree {
	whole := toProperty(value)
	if !whole.HasSecrets() {
		return value
	}
	plain, secret := reveal(value)
	// A secret with an unknown part would arrive as unknown, so its parts are sealed one by one. A map's keys may be secret.
	if whole.HasComputed() && t.Kind == KindList {
		return mapChildren(plain, func(item tree) tree { return v.seal(secretIf(secret, item), t.Elem) })
	} else if whole.HasComputed() && t.Kind == KindObject {
		object := map[string]tree{}
		for _, p := range t.Properties {
			object[p.Name] = v.seal(at(value, p.Name), p.Type)
		}
		return object
	}
	items, _ := plain.([]tree)
	for _, item := range items {
		v.originals.Store(digest(item), secretIf(secret, item))
	}
	v.originals.Store(digest(value), value)
	return secretIf(true, unmarked(value))
}

// unseal restores an entity, a list of them, or the items of a list that the caller has put together.
// What it does not recognise stays secret.
func (v *vault) unseal(value tree) tree {
	if _, secret := reveal(value); secret {
		if original, ok := v.originals.Load(digest(value)); ok {
			return original
		}
	} else if _, ok := value.([]tree); ok {
		return mapChildren(value, v.unseal)
	}
	return value
}

// unmarked returns a tree without its secret markers, and without the empty fields that Pulumi drops.
func unmarked(value tree) tree {
	value, _ = reveal(value)
	value = mapChildren(value, unmarked)
	if object, ok := value.(map[string]tree); ok {
		maps.DeleteFunc(object, func(_ string, field tree) bool { return field == nil })
	}
	return value
}

func digest(value tree) [sha256.Size]byte {
	return sha256.Sum256(fmt.Appendf(nil, "%#v", unmarked(value))) // Maps print in the order of their keys.
}
