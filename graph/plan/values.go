package plan

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
)

// What stands for a value that cannot be shown.
const (
	Masked  = "[secret]"
	Unknown = "[unknown]" // Only the update can tell it.
)

// The limits on what is shown of one resource.
const (
	mostValues     = 100
	mostCharacters = 1000
)

// A comparison holds the differences between two sets of inputs.
type comparison struct {
	// changed has the paths that the provider named. Nothing else shows that one secret differs from another.
	changed []string
	found   []Difference
	more    int
}

func compareInputs(before, after map[string]any, changed []string) comparison {
	var c comparison
	for _, text := range changed {
		path, _ := resource.ParsePropertyPath(text) // It was printed from one.
		path = slices.DeleteFunc(path, func(key any) bool { return partKey.MatchString(knownText(key)) })
		c.changed = append(c.changed, path.String())
	}
	c.compare(nil, before, after)
	return c
}

func (c *comparison) compare(path resource.PropertyPath, before, after any) {
	oldObject, newObject, objects := both[map[string]any](before, after)
	oldList, newList, lists := both[[]any](before, after)
	switch {
	case objects && len(oldObject)+len(newObject) > 0 && !isSecret(before) && !isSecret(after):
		oldObject, newObject = joinParts(oldObject), joinParts(newObject)
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldObject)), maps.Keys(newObject))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			c.compare(append(slices.Clip(path), key), oldObject[key], newObject[key])
		}
	case lists && (holdsSecret(before) || holdsSecret(after) || len(oldList) == len(newList) && slices.ContainsFunc(oldList, isObject)):
		known := len(c.found) + c.more
		for i := range max(len(oldList), len(newList)) {
			c.compare(append(slices.Clip(path), i), itemAt(oldList, i), itemAt(newList, i))
		}
		// A provider may name the whole list for a secret in it.
		if len(c.found)+c.more == known && holdsSecret(after) && slices.Contains(c.changed, path.String()) {
			c.add(path, Masked, Masked)
		}
	case isSecret(before) && isSecret(after) && !slices.Contains(c.changed, path.String()):
	case holdsSecret(before) || holdsSecret(after):
		// A value that has only now been marked as secret is the same secret on the other side.
		c.add(path, maskOf(before), maskOf(after))
	case lists && c.compareItems(path, oldList, newList):
	case jsonOf(before) != jsonOf(after) || after == plugin.UnknownStringValue:
		c.add(path, jsonOf(before), jsonOf(after))
	}
}

// compareItems adds the items that leave or join a list, and reports whether there are any.
func (c *comparison) compareItems(path resource.PropertyPath, before, after []any) bool {
	left, joined := missing(before, after), missing(after, before)
	for _, item := range left {
		c.add(path, item, "")
	}
	for _, item := range joined {
		c.add(path, "", item)
	}
	return len(left)+len(joined) > 0
}

func missing(items, from []any) (texts []string) {
	present := make(map[string]bool, len(from))
	for _, item := range from {
		present[jsonOf(item)] = true
	}
	for _, item := range items {
		if text := jsonOf(item); !present[text] {
			texts = append(texts, text)
		}
	}
	return texts
}

func (c *comparison) add(path resource.PropertyPath, before, after string) {
	if len(c.found) == mostValues {
		c.more++
		return
	}
	c.found = append(c.found, Difference{path.String(), clipped(before), clipped(after)})
}

// both reports whether each of two values is a T or absent.
func both[T any](a, b any) (first, second T, ok bool) {
	first, isFirst := a.(T)
	second, isSecond := b.(T)
	return first, second, (isFirst || a == nil) && (isSecond || b == nil)
}

func itemAt(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// partKey matches the parts in which a [contract.Resource] stores a large map.
var partKey = regexp.MustCompile(`^#[0-9a-f]{2}$`)

func joinParts(object map[string]any) map[string]any {
	joined := map[string]any{}
	for key, value := range object {
		part, ok := value.(map[string]any)
		if !ok || isSecret(part) || !partKey.MatchString(key) {
			return object
		}
		maps.Copy(joined, part)
	}
	return joined
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

func isSecret(value any) bool {
	object, _ := value.(map[string]any)
	return object[resource.SigKey] == resource.SecretSig
}

func holdsSecret(value any) bool {
	object, _ := value.(map[string]any)
	list, _ := value.([]any)
	return isSecret(value) || slices.ContainsFunc(list, holdsSecret) || slices.ContainsFunc(slices.Collect(maps.Values(object)), holdsSecret)
}

func maskOf(value any) string {
	if value == nil {
		return ""
	}
	return Masked
}

func jsonOf(value any) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It came from JSON.
	return strings.ReplaceAll(strings.TrimSpace(text.String()), `"`+plugin.UnknownStringValue+`"`, Unknown)
}

func clipped(text string) string {
	if characters := []rune(text); len(characters) > mostCharacters {
		return string(characters[:mostCharacters]) + "…"
	}
	return text
}
