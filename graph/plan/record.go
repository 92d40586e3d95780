package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// A record is what the events have said of one resource.
type record struct {
	urn, formerURN, parent string
	// object is a Kubernetes object's namespace/name.
	object     string
	custom     bool
	action     Action
	properties []string
	values     comparison

	steps, notes, drift []string
	progress            string
	Messages

	working, refreshing, failed, superseded bool
}

var actions = map[apitype.OpType]Action{
	apitype.OpCreate: Create, apitype.OpUpdate: Update, apitype.OpDelete: Delete, apitype.OpImport: Import,
	apitype.OpReplace: Replace, apitype.OpCreateReplacement: Replace, apitype.OpDeleteReplaced: Replace, apitype.OpImportReplacement: Replace,
}

func isStack(urn string) bool { return resource.URN(urn).QualifiedType() == resource.RootStackType }

func (r *record) name() string { return resource.URN(r.urn).Name() }
func (r *record) kind() string { return string(resource.URN(r.urn).Type()) }

func (r *record) isObject() bool { return r.custom && strings.HasPrefix(r.kind(), "kubernetes:") }

func (r *record) begin(step apitype.StepEventMetadata) {
	r.working, r.refreshing = true, step.Op == apitype.OpRefresh
	state := cmp.Or(step.New, step.Old, &apitype.StepEventStateMetadata{})
	r.parent, r.custom = state.Parent, state.Custom
	if metadata, _ := state.Inputs["metadata"].(map[string]any); r.isObject() && knownText(metadata["name"]) != "" {
		r.object = strings.TrimPrefix(knownText(metadata["namespace"])+"/"+knownText(metadata["name"]), "/")
	}
	action, changes := actions[step.Op]
	if !changes {
		return
	}
	r.action, r.properties = action, appendNew(r.properties, changedPaths(step)...)
	switch {
	case action != Delete:
	case state.RetainOnDelete:
		r.action = Release
	case r.kind() == resources.DNSRecords.Token:
		// No plugin is asked about a deletion in a preview, so the names come from the saved inputs.
		names, _ := state.Inputs["names"].([]any)
		for _, item := range names {
			entry, _ := item.(map[string]any)
			r.steps = appendNew(r.steps, "remove the records of "+cmp.Or(knownText(entry["name"]), "a secret name"))
		}
	case strings.HasPrefix(r.kind(), resources.Package+":metropolis:") && r.custom:
		r.notes = appendNew(r.notes, "no node leaves the cluster or loses a role")
	}
}

func (r *record) finish(step apitype.StepEventMetadata) {
	refreshed := r.refreshing
	r.working, r.refreshing, r.progress = false, false, ""
	if !refreshed || !r.custom || len(r.drift) > 0 {
		return
	}
	what := shortType(r.kind()) + " " + cmp.Or(r.object, r.name())
	if step.New == nil {
		r.drift = []string{what + " is gone"}
		return
	}
	// A refusal is recorded as drift without being printed as a step.
	recorded, _ := step.New.Outputs[driftOutput].([]any)
	for _, item := range recorded {
		r.drift = appendNew(r.drift, cmp.Or(knownText(item), what+" differs"))
	}
	if paths := changedPaths(step); len(r.drift) == 0 && len(paths) > 0 {
		r.drift = []string{what + " differs in " + strings.Join(paths, ", ")}
	}
}

// driftOutput is where a refresh records the drift of a [contract.Resource].
const driftOutput = "drift"

// readPlan takes the steps and notes of a message. The steps that a refresh prints are drift.
func (r *record) readPlan(message string) {
	steps := &r.steps
	if r.refreshing {
		steps = &r.drift
	}
	var current *[]string
	for line := range strings.SplitSeq(message, "\n") {
		if text, ok := strings.CutPrefix(line, contract.StepMark); ok {
			current, *steps = steps, append(*steps, text)
		} else if text, ok := strings.CutPrefix(line, contract.NoteMark); ok {
			current, r.notes = &r.notes, append(r.notes, text)
		} else if current != nil {
			(*current)[len(*current)-1] += "\n" + line
		}
	}
}

// changedPaths lists what a step changes. The keys inside a secret are as secret as its values.
func changedPaths(step apitype.StepEventMetadata) (paths []string) {
	changed := step.Diffs
	if len(step.DetailedDiff) > 0 {
		changed = slices.Collect(maps.Keys(step.DetailedDiff))
	}
	for _, text := range changed {
		path, err := resource.ParsePropertyPath(text)
		if err != nil || text == driftOutput {
			continue
		}
		for _, state := range []*apitype.StepEventStateMetadata{step.Old, step.New} {
			if state != nil {
				path = upToSecret(upToSecret(path, state.Inputs), state.Outputs)
			}
		}
		paths = append(paths, path.String())
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func upToSecret(path resource.PropertyPath, value any) resource.PropertyPath {
	for depth, key := range path {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		if isSecret(value) {
			return path[:depth]
		}
		if index, ok := key.(int); ok && index >= 0 && index < len(list) {
			value = list[index]
		} else {
			name, _ := key.(string)
			value = object[name]
		}
	}
	return path
}

// knownText is empty for anything but text that is known and not secret.
func knownText(value any) string {
	if text, ok := value.(string); ok && text != plugin.UnknownStringValue {
		return text
	}
	return ""
}

// shortType is the last part of a type, such as Deployment.
func shortType(token string) string { return token[strings.LastIndex(token, ":")+1:] }
