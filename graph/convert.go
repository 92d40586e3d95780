package graph

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/yamltext"
)

var (
	decimal  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}
)

// convert gives a type to a value that holds no more references. What will not convert stays as it is.
func convert(v property.Value, t *contract.Type) property.Value {
	secret := v.Secret()
	text, isScalar := scalarText(v)
	switch {
	case t == nil || v.IsNull() || v.IsComputed():
	case isScalar:
		v = parseText(text, t)
	case v.IsArray() && t.Kind == contract.KindList:
		items := v.AsArray().AsSlice()
		for i, item := range items {
			items[i] = convert(item, t.Elem)
		}
		v = list(items)
	case v.IsMap() && t.Kind == contract.KindList:
		v = property.New([]property.Value{convert(v, t.Elem)})
	case v.IsMap():
		fields := v.AsMap().AsMap()
		for key, field := range fields {
			fields[key] = convert(field, fieldType(t, key))
		}
		v = property.New(property.NewMap(fields))
	}
	return v.WithSecret(secret)
}

var jsonList = regexp.MustCompile(`^\[\s*["{]`)

// misfit says why the text of a reference cannot stand for a list or a map, without quoting it.
func misfit(v property.Value, t *contract.Type) string {
	if !v.IsString() {
		return ""
	}
	switch text := v.AsString(); {
	case t.Kind == contract.KindMap && text == "": // As the labels of a selector, an empty map picks every node.
		return "is empty; for a map with no entries, set it to {}"
	case (t.Kind == contract.KindMap || t.Kind == contract.KindObject) && !json.Valid([]byte(text)):
		return `must hold a JSON object, as in {"key": "value"}, and is not valid JSON`
	case t.Kind == contract.KindList && jsonList.MatchString(text) && !json.Valid([]byte(text)):
		return "starts as a JSON list, and is not valid JSON"
	}
	return ""
}

// JSON gives a value as a form shows it: read by the type of its field, with its references and escapes as they are
// written. What does not fit the type, or has none, stays text.
func (n *Node) JSON(t *contract.Type) json.RawMessage {
	text, _ := json.Marshal(n.typed(t)) // Plain values always marshal.
	return text
}

func (n *Node) typed(t *contract.Type) any {
	if t == nil {
		t = &contract.Type{Kind: contract.KindString}
	}
	switch {
	case n.Kind == NullNode:
		return nil
	case n.Kind == ListNode, t.Kind == contract.KindList && (n.Kind == MapNode || !holdsReference(n)):
		items := []any{}
		for _, item := range n.List() {
			items = append(items, item.typed(t.Elem))
		}
		return items
	case n.Kind == MapNode:
		fields := map[string]any{}
		for _, e := range n.Entries {
			fields[e.Key] = e.Value.typed(fieldType(t, e.Key))
			if t.Kind == contract.KindMap && t.Elem.Kind == contract.KindString && e.Value.Kind == NullNode {
				fields[e.Key] = e.Value.Text
			}
		}
		return fields
	}
	switch v := parseText(n.Text, t); {
	case v.IsBool():
		return v.AsBool()
	case v.IsNumber():
		return v.AsNumber()
	}
	return n.Text
}

func parseText(text string, t *contract.Type) property.Value {
	trimmed := strings.TrimSpace(text)
	switch t.Kind {
	case contract.KindString:
	case contract.KindBoolean:
		if value, ok := booleans[strings.ToLower(trimmed)]; ok {
			return property.New(value)
		}
	case contract.KindInteger, contract.KindNumber:
		if value, err := strconv.ParseFloat(trimmed, 64); err == nil && decimal.MatchString(trimmed) {
			return property.New(value)
		}
	default:
		if parsed, ok := parseJSON(trimmed); ok {
			return convert(parsed, t)
		}
		if t.Kind == contract.KindList {
			var items []property.Value
			for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
				if item = strings.TrimSpace(item); item != "" {
					items = append(items, parseText(item, t.Elem))
				}
			}
			return list(items)
		}
	}
	return property.New(text)
}

// list makes an empty list of no items, where property.New would make null.
func list(items []property.Value) property.Value { return property.New(property.NewArray(items)) }

func scalarText(v property.Value) (string, bool) {
	switch {
	case v.IsString():
		return v.AsString(), true
	case v.IsNumber():
		return strconv.FormatFloat(v.AsNumber(), 'f', -1, 64), true
	case v.IsBool():
		return strconv.FormatBool(v.AsBool()), true
	}
	return "", false
}

// parseJSON reads a JSON list or object. Its numbers stay as typed until their type is known.
func parseJSON(text string) (property.Value, bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var tree any
	ok := strings.IndexAny(text, "[{") == 0 && decoder.Decode(&tree) == nil && decoder.InputOffset() == int64(len(text))
	return fromJSON(tree), ok
}

func fromJSON(tree any) property.Value {
	switch tree := tree.(type) {
	case string:
		return property.New(tree)
	case json.Number:
		return property.New(tree.String())
	case bool:
		return property.New(tree)
	case []any:
		items := make([]property.Value, len(tree))
		for i, item := range tree {
			items[i] = fromJSON(item)
		}
		return list(items)
	case map[string]any:
		fields := make(map[string]property.Value, len(tree))
		for key, field := range tree {
			fields[key] = fromJSON(field)
		}
		return property.New(property.NewMap(fields))
	}
	return property.Value{}
}

// sizeOf counts the items that a text would make as a list.
func sizeOf(v property.Value) (z yamltext.Size) {
	switch {
	case v.IsString():
		return yamltext.Size{Bytes: len(v.AsString()), Values: strings.Count(v.AsString(), ",") + strings.Count(v.AsString(), "\n")}
	case v.IsArray():
		for _, item := range v.AsArray().All {
			z.Add(sizeOf(item))
			z.Values++
		}
	case v.IsMap():
		for key, field := range v.AsMap().All {
			z.Add(sizeOf(field))
			z.Add(yamltext.Size{Bytes: len(key), Values: 1})
		}
	}
	return z
}
