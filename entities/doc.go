// Package entities holds the data that travels between units, and the rules about that data.
// It does no I/O and knows nothing of Pulumi.
//
// Fields are named by their json tags. A field tagged `secret:"true"`, or of type [Secret], is encrypted
// wherever it crosses into Pulumi. A type with a Values method is an enum. In every list of endpoints,
// order is priority.
package entities

// Meta identifies an entity type.
type Meta struct {
	// ID is the dotted type id. An output fits an input when their ids are equal.
	ID string `json:"id"`
	// Color is the colour of the entity's wires, as #rrggbb.
	Color string `json:"color"`
}

// An Entity is a type that can travel along a wire between units.
type Entity interface {
	EntityMeta() Meta
}
