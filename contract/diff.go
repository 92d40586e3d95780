package contract

import (
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
)

// A detailedDiff says, path by path, how a resource's inputs change. No change asks for a replacement.
type detailedDiff map[string]*pulumirpc.PropertyDiff

func (d detailedDiff) add(path []string, kind pulumirpc.PropertyDiff_Kind) {
	if len(path) == 0 {
		return
	}
	var keys resource.PropertyPath
	for _, key := range path {
		keys = append(keys, key)
	}
	d[keys.String()] = &pulumirpc.PropertyDiff{Kind: kind, InputDiff: true}
}

// compare descends through maps, and stops at a secret so that its keys stay hidden.
func (d detailedDiff) compare(path []string, before, after tree) {
	oldObject, wasObject := before.(map[string]tree)
	newObject, isObject := after.(map[string]tree)
	switch {
	case wasObject && isObject:
		for key, value := range newObject {
			d.compare(append(slices.Clip(path), key), oldObject[key], value)
		}
		for key, value := range oldObject {
			if _, kept := newObject[key]; !kept {
				d.compare(append(slices.Clip(path), key), value, nil)
			}
		}
	case !isUnknown(after) && toProperty(before).Equals(toProperty(after)):
	case before == nil:
		d.add(path, pulumirpc.PropertyDiff_ADD)
	case after == nil:
		d.add(path, pulumirpc.PropertyDiff_DELETE)
	default:
		d.add(path, pulumirpc.PropertyDiff_UPDATE)
	}
}
