package plan_test

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph/plan"
)

type (
	event = apitype.EngineEvent
	state = apitype.StepEventStateMetadata
)

const unitType, workType = "metrostate:metropolis:OSUpdate", "metrostate:metropolis:Rollout"

var (
	stack = &state{URN: "urn:pulumi:s::p::pulumi:pulumi:Stack::p-s"}
	ended = event{SummaryEvent: &apitype.SummaryEvent{Result: apitype.OperationResultSucceeded}}
)

func under(parent *state, kind, name string, custom bool) *state {
	if parent != stack {
		kind = string(resource.URN(parent.URN).QualifiedType()) + "$" + kind
	}
	return &state{URN: "urn:pulumi:s::p::" + kind + "::" + name, Parent: parent.URN, Custom: custom}
}

func step(op apitype.OpType, before, after *state, paths ...string) apitype.StepEventMetadata {
	m := apitype.StepEventMetadata{Op: op, Old: before, New: after, DetailedDiff: map[string]apitype.PropertyDiff{}}
	for _, s := range []*state{before, after} {
		if s != nil {
			m.URN = s.URN
		}
	}
	for _, path := range paths {
		m.DetailedDiff[path] = apitype.PropertyDiff{}
	}
	return m
}

func say(about *state, severity, text string) event {
	return event{DiagnosticEvent: &apitype.DiagnosticEvent{URN: about.URN, Severity: severity, Message: text + "\n"}}
}

func begin(m apitype.StepEventMetadata) event {
	return event{ResourcePreEvent: &apitype.ResourcePreEvent{Metadata: m}}
}

// whole is a step from its start to its end.
func whole(m apitype.StepEventMetadata, meanwhile ...event) []event {
	return append(append([]event{begin(m)}, meanwhile...), event{ResOutputsEvent: &apitype.ResOutputsEvent{Metadata: m}})
}

func collect(batches ...[]event) *plan.Collector {
	c := plan.NewCollector(&contract.Spec{ID: "metropolis.os-update", Token: unitType})
	for _, batch := range batches {
		for _, e := range batch {
			c.Add(e)
		}
	}
	return c
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		t.Errorf("got  %s\nwant %s", gotText, wantText)
	}
}

func TestDriftAndDisruptionFollowARename(t *testing.T) {
	platform := under(stack, "acme:index:Platform", "platform", false)
	oldUnit, unit := under(platform, unitType, "old", false), under(platform, unitType, "os", false)
	oldWork, work := under(oldUnit, workType, "old", true), under(unit, workType, "os", true)
	report := collect(
		whole(step("refresh", oldWork, oldWork, "drift"), say(oldWork, "info", "→ wave 1: update a")),
		whole(step("refresh", oldUnit, oldUnit)),
		whole(step("same", platform, platform)),
		whole(step("create", nil, under(stack, "pulumi:providers:metrostate", "default", true))),
		whole(step("same", oldUnit, unit)),
		whole(step("update", oldWork, work, "drift", "nodes.b"), say(work, "info", "→ wave 1: update a\n→ wave 2: update b\nc\n· quorum: 1 to spare\n· d is left out")),
		[]event{ended},
	).Report()
	expect(t, report, plan.Report{Version: 1, Result: plan.Changes, Units: []plan.Unit{{
		Name: "os", Type: "metropolis.os-update", Action: plan.Update, RenamedFrom: "old", Status: plan.Done,
		Steps:      []plan.Step{{Text: "wave 1: update a", Drift: true, Wave: 1}, {Text: "wave 2: update b\nc", Wave: 2}},
		Resources:  []plan.Resource{{Type: workType, Name: "os", Action: plan.Update, Properties: []string{"nodes.b"}}},
		Drift:      []string{"wave 1: update a"},
		Disruption: plan.Disruption{Waves: 2, Quorum: "1 to spare"},
		Notes:      []string{"d is left out"},
	}, {Name: "platform", Type: "acme:index:Platform", Action: plan.Same, Status: plan.Done}}})
}

func TestKubernetesObjects(t *testing.T) {
	unit := under(stack, "acme:index:App", "app", false)
	object := func(kind, name string) *state {
		s := under(unit, "kubernetes:core/v1:"+kind, "app-"+name, true)
		s.Inputs = map[string]any{
			"metadata": map[string]any{"namespace": "web", "name": name},
			"data":     map[string]any{resource.SigKey: resource.SecretSig, "ciphertext": "[secret]"},
		}
		return s
	}
	settings, namespace, token, service := object("ConfigMap", "settings"), object("Namespace", "kept"), object("Secret", "token"), object("Service", "old")
	namespace.RetainOnDelete = true
	got := collect(
		whole(step("refresh", settings, nil)),
		whole(step("refresh", token, token, "data.hidden")),
		whole(step("same", unit, unit)),
		whole(step("create", nil, settings)),
		whole(step("create-replacement", token, token, "data.hidden", "type")), whole(step("replace", token, token)), whole(step("delete-replaced", token, nil)),
		whole(step("delete", namespace, nil)), whole(step("delete", service, nil)),
	).Report().Units[0]
	expect(t, got.Resources, []plan.Resource{
		{Type: "kubernetes:core/v1:ConfigMap", Name: "web/settings", Action: plan.Create},
		{Type: "kubernetes:core/v1:Namespace", Name: "web/kept", Action: plan.Release},
		{Type: "kubernetes:core/v1:Secret", Name: "web/token", Action: plan.Replace, Properties: []string{"data", "type"}},
		{Type: "kubernetes:core/v1:Service", Name: "web/old", Action: plan.Delete},
	})
	expect(t, got.Drift, []string{"ConfigMap web/settings is gone", "Secret web/token differs in data"})
	expect(t, got.Disruption, plan.Disruption{Replaced: 1, Deleted: 1})
}

func TestValues(t *testing.T) {
	type object = map[string]any
	secret := object{resource.SigKey: resource.SecretSig, "plaintext": `"hunter2"`}
	before, after := under(stack, workType, "os", true), under(stack, workType, "os", true)
	before.Inputs = object{
		"same": 1, "kept": secret, "rotated": secret, "hidden": "hunter2", "mixed": []any{"hunter2"}, "version": "1", "gone": true,
		"hosts": []any{"a", "b"}, "order": []any{1, 2}, "ports": []any{object{"port": 80}}, "nodes": object{"a": 1},
	}
	after.Inputs = object{
		"same": 1, "kept": secret, "rotated": secret, "hidden": secret, "mixed": []any{secret, "<b>"}, "version": plugin.UnknownStringValue,
		"hosts": []any{"b", "c"}, "order": []any{2, 1}, "ports": []any{object{"port": 81}}, "added": object{"key": secret},
		"nodes": object{"#0a": object{"a": 1}, "#ff": object{"b": 2}},
	}
	changed := func(c *plan.Collector) plan.Resource {
		c.Add(begin(step("update", before, after, "rotated")))
		return c.Report().Units[0].Resources[0]
	}
	expect(t, changed(collect()).Values, nil)
	expect(t, changed(collect().WithValues()).Values, []plan.Difference{
		{Path: "added.key", New: plan.Masked},
		{Path: "gone", Old: "true"},
		{Path: "hidden", Old: plan.Masked, New: plan.Masked},
		{Path: "hosts", Old: `"a"`}, {Path: "hosts", New: `"c"`},
		{Path: "mixed[0]", Old: plan.Masked, New: plan.Masked}, {Path: "mixed[1]", New: `"<b>"`},
		{Path: "nodes.b", New: "2"},
		{Path: "order", Old: "[1,2]", New: "[2,1]"},
		{Path: "ports[0].port", Old: "80", New: "81"},
		{Path: "rotated", Old: plan.Masked, New: plan.Masked},
		{Path: "version", Old: `"1"`, New: plan.Unknown},
	})

	before.Inputs = object{"peers": []any{object{"key": secret}}, "nodes": object{"#0a": object{"a": secret, "b": secret}}}
	after.Inputs = before.Inputs
	inside := collect().WithValues()
	inside.Add(begin(step("update", before, after, "peers", `nodes["#0a"].b`)))
	expect(t, inside.Report().Units[0].Resources[0].Values, []plan.Difference{
		{Path: "nodes.b", Old: plan.Masked, New: plan.Masked}, {Path: "peers", Old: plan.Masked, New: plan.Masked},
	})

	before.Inputs, after.Inputs = nil, object{"many": slices.Repeat([]any{strings.Repeat("é", 5000)}, 250)}
	got := changed(collect().WithValues())
	expect(t, []int{len(got.Values), got.MoreValues, len([]rune(got.Values[0].New))}, []int{100, 150, 1001})
}

func TestAReportFollowsARun(t *testing.T) {
	slow, bad, broken := under(stack, unitType, "slow", false), under(stack, unitType, "bad", false), under(stack, unitType, "broken", false)
	work := under(slow, workType, "slow", true)
	progress := say(work, "info", "1 of 3")
	progress.DiagnosticEvent.Ephemeral = true
	c := collect(
		whole(step("create", nil, under(stack, unitType, "previewed", false))), []event{ended, {PreludeEvent: &apitype.PreludeEvent{}}},
		whole(step("same", slow, slow)), whole(step("same", bad, bad)), whole(step("same", broken, broken)),
		[]event{begin(step("update", work, work)), progress},
	)
	summary := func() (lines []string) {
		report := c.Report()
		for _, u := range report.Units {
			lines = append(lines, strings.TrimSpace(u.Name+" "+string(u.Status)+" "+u.Progress+strings.Join(u.Errors, ";")))
		}
		return append(append(lines, report.Errors...), string(report.Result))
	}
	expect(t, summary(), []string{"bad done", "broken done", "slow running 1 of 3", "incomplete"})

	c.Add(say(&state{}, "error", `graph.yaml:5:3: unit "bad" (x): no`))
	c.Add(say(under(broken, workType, "broken-work", true), "error", "invalid"))
	c.Add(say(stack, "error", "update failed"))
	c.Add(ended)
	expect(t, summary(), []string{`bad failed graph.yaml:5:3: unit "bad" (x): no`, "broken failed invalid", "slow stopped", "update failed", "failed"})
}

func TestACommandThatSaysNothingHasFailed(t *testing.T) {
	for script, want := range map[string]string{
		"echo 'error: no stack' >&2; exit 255":             "no stack",
		"echo '{}'":                                        "pulumi ended without a summary of its run",
		`echo '{"summaryEvent":{}}'; echo banner; exit 3 `: "exit status 3",
	} {
		report := plan.NewCollector().Run(exec.Command("sh", "-c", script))
		expect(t, report, plan.Report{Version: 1, Result: plan.Failure, Units: []plan.Unit{}, Messages: plan.Messages{Errors: []string{want}}})
	}
}
