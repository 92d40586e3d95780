package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"

	"github.com/metrostate-io/metrostate/contract"
)

// A Collector gathers the events of one command. Its methods may be called from several goroutines.
type Collector struct {
	typeIDs    map[string]string // By type in Pulumi.
	withValues bool

	mu sync.Mutex
	run
}

// A run is one pass of the engine. An update that starts with a preview has two.
type run struct {
	records map[string]*record // By URN.
	order   []*record
	Messages
	// printed is what the program and the plugins wrote, which may explain a failure.
	printed []string
	// exports is the stack itself, if its outputs change.
	exports *Resource

	ended, failed, refreshFailed bool
}

// NewCollector returns a collector that recognises the given types of unit, even inside a program's own components.
// A unit of a graph is recognised in any case.
func NewCollector(specs ...*contract.Spec) *Collector {
	c := &Collector{typeIDs: map[string]string{}, run: run{records: map[string]*record{}}}
	for _, spec := range specs {
		c.typeIDs[spec.Token] = spec.ID
	}
	return c
}

// WithValues makes reports hold old and new values, with secrets masked. It must be called before the first event.
func (c *Collector) WithValues() *Collector {
	c.withValues = true
	return c
}

// Add takes the next event.
func (c *Collector) Add(event apitype.EngineEvent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case event.PreludeEvent != nil && c.ended:
		c.run = run{records: map[string]*record{}}
	case event.ResourcePreEvent != nil:
		step := event.ResourcePreEvent.Metadata
		r := c.recordOf(step)
		if r.begin(step); c.withValues && actions[step.Op] != "" && step.Old != nil && step.New != nil {
			r.values = compareInputs(step.Old.Inputs, step.New.Inputs, r.properties)
		}
	case event.ResOutputsEvent != nil:
		c.compareExports(event.ResOutputsEvent.Metadata)
		c.recordOf(event.ResOutputsEvent.Metadata).finish(event.ResOutputsEvent.Metadata)
	case event.ResOpFailedEvent != nil:
		c.recordOf(event.ResOpFailedEvent.Metadata).failed = true
	case event.DiagnosticEvent != nil:
		c.diagnose(event.DiagnosticEvent)
	case event.PolicyEvent != nil:
		severity := diag.Warning
		if apitype.EnforcementLevel(event.PolicyEvent.EnforcementLevel) == apitype.Mandatory {
			severity = diag.Error
		}
		c.diagnose(&apitype.DiagnosticEvent{URN: event.PolicyEvent.ResourceURN, Severity: string(severity), Message: event.PolicyEvent.Message})
	case event.ErrorEvent != nil:
		c.Errors, c.failed = appendNew(c.Errors, event.ErrorEvent.Error), true
	case event.SummaryEvent != nil:
		c.ended = true
		c.failed = c.failed || cmp.Or(event.SummaryEvent.Result, apitype.OperationResultSucceeded) != apitype.OperationResultSucceeded
	}
}

// RefreshFailed reports whether a resource could not be read with the settings of the last update.
// A run without a refresh may still succeed, as it uses the present ones.
func (c *Collector) RefreshFailed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refreshFailed
}

func (r *run) compareExports(step apitype.StepEventMetadata) {
	if !isStack(step.URN) || step.Op != apitype.OpSame || step.Old == nil || step.New == nil {
		return
	}
	names := slices.Concat(slices.Collect(maps.Keys(step.Old.Outputs)), slices.Collect(maps.Keys(step.New.Outputs)))
	names = slices.DeleteFunc(names, func(name string) bool { return reflect.DeepEqual(step.Old.Outputs[name], step.New.Outputs[name]) })
	if slices.Sort(names); len(names) > 0 {
		r.exports = &Resource{Type: step.Type, Name: "outputs", Action: Update, Properties: slices.Compact(names)}
	}
}

func (r *run) record(urn string) *record {
	if r.records[urn] == nil {
		r.records[urn] = &record{urn: urn, action: Same}
		r.order = append(r.order, r.records[urn])
	}
	return r.records[urn]
}

// recordOf finds a step's resource. One that was renamed takes over what a refresh found under its former name.
func (r *run) recordOf(step apitype.StepEventMetadata) *record {
	found := r.record(step.URN)
	if step.Old != nil && step.Old.URN != step.URN {
		found.formerURN = step.Old.URN
		if former := r.records[step.Old.URN]; former != nil && former != found {
			found.drift, former.superseded = former.drift, true
			r.records[step.Old.URN] = found
		}
	}
	return found
}

func (r *run) diagnose(event *apitype.DiagnosticEvent) {
	text := strings.TrimSpace(colors.Never.Colorize(event.Message))
	messages, about := &r.Messages, (*record)(nil)
	if event.URN != "" && !isStack(event.URN) {
		about = r.record(event.URN)
		messages = &about.Messages
	}
	switch severity := diag.Severity(event.Severity); {
	case text == "" || severity == diag.Debug:
	case event.Ephemeral:
		if about != nil {
			about.progress = text
		}
	case severity == diag.Error:
		messages.Errors, r.failed = appendNew(messages.Errors, text), true
		r.refreshFailed = r.refreshFailed || about != nil && about.refreshing
	case severity == diag.Warning:
		messages.Warnings = appendNew(messages.Warnings, text)
	case about != nil:
		about.readPlan(text)
	default:
		r.printed = append(r.printed, text)
	}
}

func appendNew(list []string, texts ...string) []string {
	for _, text := range texts {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
