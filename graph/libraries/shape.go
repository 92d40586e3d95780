package libraries

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/metrostate-io/metrostate/contract"
)

// compareEntities refuses an entity id that two libraries give different shapes. Ports fit by id alone,
// so a wire between them would drop fields, or show one that only its source keeps secret.
func compareEntities(library, other *contract.Library) error {
	theirs := other.EntityTypes()
	for _, entity := range library.EntityTypes() {
		i := slices.IndexFunc(theirs, func(e contract.EntityType) bool { return e.ID == entity.ID })
		if i < 0 {
			continue
		}
		if path, here, there := difference(entity.Type, theirs[i].Type); here != there {
			return fmt.Errorf("its entity %q has another shape than in %s %s: %s is %s here and %s there. "+
				"Build the library with that version, or give the entity an id of its own",
				entity.ID, other.Name, other.Version, cmp.Or(strings.TrimPrefix(path, "."), "it"), here, there)
		}
	}
	return nil
}

// difference finds the first place where two types differ, and words what each has there. Go names and order do not count.
func difference(a, b *contract.Type) (path, inA, inB string) {
	if inA, inB = kindOf(a), kindOf(b); inA != inB {
		return "", inA, inB
	}
	if a.Elem != nil {
		path, inA, inB = difference(a.Elem, b.Elem)
		return "[]" + path, inA, inB
	}
	for _, name := range slices.Concat(a.Names(), b.Names()) {
		fieldA, _ := a.Property(name)
		fieldB, _ := b.Property(name)
		if path, inA, inB = "", traitsOf(fieldA), traitsOf(fieldB); inA == inB {
			path, inA, inB = difference(fieldA.Type, fieldB.Type)
		}
		if inA != inB {
			return "." + name + path, inA, inB
		}
	}
	return "", "", ""
}

func kindOf(t *contract.Type) string {
	if t.Enum != nil {
		return "one of " + strings.Join(slices.Sorted(slices.Values(t.Enum)), ", ")
	}
	return "of type " + string(t.Kind)
}

func traitsOf(p *contract.Property) string {
	if p == nil {
		return "absent"
	}
	traits := "optional"
	if p.Required {
		traits = "required"
	}
	if p.Secret {
		traits += ", secret"
	}
	return traits
}
