package render

import "slices"

// addDeclarations adds the keys by which a graph file says what it takes as a composite.
func addDeclarations(file *schema) {
	scalars := []string{"string", "integer", "number", "boolean"}
	kind := func(description string, kinds ...string) *schema {
		return &schema{Description: description, AnyOf: []*schema{{Enum: slices.Concat(scalars, kinds)}}, Default: quoted("string")}
	}

	arg := declared()
	arg.addLoosely("type", kind("The arg's type.", "list", "map"), false)
	arg.addLoosely("items", kind("The type of the items of a list or a map."), false)
	arg.addLoosely("enum", &schema{Description: "The values that a string may take.", AnyOf: []*schema{{Type: typeNames{"array"}, Items: scalar()}, scalar()}}, false)
	arg.add("default", &schema{Description: "The value that stands in when none is given."}, false)

	input := declared()
	input.addLoosely("entity", described("The id of the entity that the input takes.", text("", "")), true)
	input.addLoosely("multiple", flag("Whether the input takes any number of wires."), false)

	file.add("args", openMap("The args that the file takes as a composite. Its units use them as ${arg:NAME}.", arg), false)
	file.add("secrets", openMap("The secrets that the file takes as a composite. Its units use them as ${secret:NAME}.", declared()), false)
	file.add("inputs", openMap("The inputs that the file takes as a composite. Its units use them as inputs.NAME.", input), false)
}

func declared() *schema {
	s := closedObject()
	s.addLoosely("description", described("What it is for.", scalar()), false)
	s.addLoosely("required", flag("Whether it must be given. It must, unless it has a default."), false)
	return s
}

func flag(description string) *schema {
	return &schema{Description: description, Type: typeNames{"boolean", "string"}, Pattern: booleanWord, PatternError: "Expected true or false."}
}
