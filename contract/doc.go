// Package contract says what a unit, a wire and a library are.
//
// A unit is declared once, with [Define], from two Go structs: its args and its outputs. That declaration gives
// the typed Pulumi component, the unit's schemas, and the defaults and validation that hold on every path.
//
// Units are joined by a [Wire], which carries an entity that can be unknown or secret field by field.
// [Field] and [With] take a wire apart and put it together without losing that; [Derive] computes new wires.
//
// A unit reaches the outside through a [Lookup], which reads, or a [Resource], which changes things.
// Both run in the plugin that [Serve] makes from a [Library].
package contract
