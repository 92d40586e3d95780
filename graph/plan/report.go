// Package plan turns the events of the Pulumi engine into a report by unit.
//
// It serves a preview, an update, a refresh and a destroy alike, while they run or once they have ended.
// A report holds the sentences that resources print and the names of what changes, and no property's value unless
// [Collector.WithValues] asks for them.
package plan

// FormatVersion is the version of a report's JSON. Fields may be added without a new version.
const FormatVersion = 1

// A Report says what a run does, or would do.
type Report struct {
	Version int    `json:"version"`
	Result  Result `json:"result"`
	// Units are sorted by name, and include those that do not change.
	Units []Unit `json:"units"`
	// Messages are those that concern no single unit.
	Messages
}

// Messages are the warnings and errors of a unit or of a run. Each may have several lines.
type Messages struct {
	Warnings []string `json:"warnings,omitzero"`
	Errors   []string `json:"errors,omitzero"`
}

// A Result sums up a run.
type Result string

const (
	Incomplete Result = "incomplete" // The run has not ended.
	Unchanged  Result = "unchanged"
	Changes    Result = "changes" // There are changes, or drift.
	Failure    Result = "failed"
)

// A Unit is an instance of a unit with all the resources under it. A resource of a program that is under no unit
// is reported like one, together with its own children.
type Unit struct {
	// Name is the name in Pulumi. A unit inside a composite is named instance.unit.
	Name string `json:"name"`
	// Type is the unit's type id or, if that is not known, its type in Pulumi.
	Type        string `json:"type"`
	Action      Action `json:"action"`
	RenamedFrom string `json:"renamedFrom,omitzero"`
	Status      Status `json:"status"`
	// Progress is the latest passing message of a resource that is still at work.
	Progress string `json:"progress,omitzero"`
	// Steps are what happens to nodes and records, in order.
	Steps []Step `json:"steps,omitzero"`
	// Resources are the Pulumi resources that change, such as Kubernetes objects.
	Resources []Resource `json:"resources,omitzero"`
	// Drift is what a refresh found to differ from the last update, whatever the program says now.
	Drift      []string   `json:"drift,omitzero"`
	Disruption Disruption `json:"disruption,omitzero"`
	Notes      []string   `json:"notes,omitzero"`
	Messages
}

// Changes reports whether the unit changes or has drifted.
func (u Unit) Changes() bool { return u.Action != Same || len(u.Drift) > 0 }

// An Action is what happens to a unit or a resource. A unit is created, updated, deleted or the same.
type Action string

const (
	Same    Action = "same"
	Create  Action = "create"
	Update  Action = "update"
	Delete  Action = "delete"
	Replace Action = "replace"
	Import  Action = "import"
	Release Action = "release" // The resource leaves the stack, and the real thing stays.
)

// A Status says how far a unit has come.
type Status string

const (
	Running Status = "running"
	Done    Status = "done"
	Failed  Status = "failed"
	Stopped Status = "stopped" // The run ended before the unit did.
)

// A Step is one change to a node or a record.
type Step struct {
	Text string `json:"text"`
	// Drift says that the step would be due even if the program had not changed.
	Drift bool `json:"drift,omitzero"`
	// Wave counts from 1 in a rolling update.
	Wave int `json:"wave,omitzero"`
}

// A Resource is a Pulumi resource that changes.
type Resource struct {
	Type string `json:"type"`
	// Name is namespace/name for a Kubernetes object, and otherwise the name in Pulumi.
	Name   string `json:"name"`
	Action Action `json:"action"`
	// Properties are the paths of what changes. They stop at a secret.
	Properties []string `json:"properties,omitzero"`
	// Values are the inputs that differ, and MoreValues counts those that are left out.
	Values     []Difference `json:"values,omitzero"`
	MoreValues int          `json:"moreValues,omitzero"`
}

// A Difference is a value before and after, each as JSON, [Masked] or [Unknown]. A side is empty if there is no value.
// The items that leave or join a list have the list's path.
type Difference struct {
	Path string `json:"path"`
	Old  string `json:"old,omitzero"`
	New  string `json:"new,omitzero"`
}

// A Disruption is what the users of a cluster may notice.
type Disruption struct {
	// Waves is the number of turns in which nodes restart.
	Waves int `json:"waves,omitzero"`
	// Quorum says how much margin the consensus keeps.
	Quorum string `json:"quorum,omitzero"`
	// Replaced and Deleted count Kubernetes objects.
	Replaced int `json:"replaced,omitzero"`
	Deleted  int `json:"deleted,omitzero"`
}
