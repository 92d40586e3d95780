package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/providers"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

var (
	wavePrefix = regexp.MustCompile(`^wave (\d+): `)
	// unitError matches a contract.UnitError, which reaches the engine as a failure of the whole program.
	unitError = regexp.MustCompile(`^(?:.+:\d+: )?unit "([^"]+)" \(`)
)

const quorumPrefix = "quorum: "

// Report returns what is known so far. It shares no memory with the collector.
func (c *Collector) Report() Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	groups := map[*record][]*record{}
	for _, r := range c.order {
		// The Automation API passes on the steps of default providers, which Pulumi's own output hides.
		internal := providers.IsDefaultProvider(resource.URN(r.urn)) && len(r.Errors)+len(r.Warnings) == 0
		if !r.superseded && !isStack(r.urn) && !internal {
			owner := c.ownerOf(r)
			groups[owner] = append(groups[owner], r)
		}
	}
	report := Report{Version: FormatVersion, Units: []Unit{}, Messages: Messages{Warnings: slices.Clone(c.Warnings)}}
	for owner, members := range groups {
		report.Units = append(report.Units, c.unit(owner, members))
	}
	slices.SortFunc(report.Units, func(a, b Unit) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type)) })
	// Outputs follow from the units, and are worth a line only when they are all that changes.
	if e := c.exports; e != nil && !c.failed && !slices.ContainsFunc(report.Units, Unit.Changes) {
		changed := Resource{Type: e.Type, Name: e.Name, Action: e.Action, Properties: slices.Clone(e.Properties)}
		report.Units = append(report.Units, Unit{Name: e.Name, Type: e.Type, Action: Update, Status: Done, Resources: []Resource{changed}})
	}
	for _, text := range c.Errors {
		report.blame(text)
	}
	if c.failed && len(c.printed) > 0 {
		report.Errors = append(report.Errors, strings.Join(c.printed, "\n"))
	}
	switch {
	case !c.ended:
		report.Result = Incomplete
	case c.failed:
		report.Result = Failure
	case slices.ContainsFunc(report.Units, Unit.Changes):
		report.Result = Changes
	default:
		report.Result = Unchanged
	}
	return report
}

// blame gives an error to the unit that it names, if there is one.
func (r *Report) blame(text string) {
	if match := unitError.FindStringSubmatch(text); match != nil {
		if i := slices.IndexFunc(r.Units, func(u Unit) bool { return u.Name == match[1] }); i >= 0 {
			r.Units[i].Errors, r.Units[i].Status = append(r.Units[i].Errors, text), Failed
			return
		}
	}
	r.Errors = append(r.Errors, text)
}

// ownerOf finds the outermost unit around a resource or, without one, the outermost resource.
func (c *Collector) ownerOf(r *record) *record {
	var unit, top *record
	// A parent's type is part of a URN, which bounds the climb even if aliases have made a loop.
	for levels := strings.Count(r.urn, resource.URNTypeDelimiter); levels >= 0 && r != nil && !isStack(r.urn); levels-- {
		if top = r; c.typeIDs[r.kind()] != "" {
			unit = r
		}
		r = c.parentOf(r)
	}
	return cmp.Or(unit, top)
}

// parentOf also places a resource that failed before it had a step, by the type and the name in its URN.
func (c *Collector) parentOf(r *record) (parent *record) {
	if r.parent != "" {
		return c.records[r.parent]
	}
	for _, other := range c.order {
		if resource.URN(other.urn).QualifiedType()+resource.URNTypeDelimiter+resource.URN(r.urn).Type() == resource.URN(r.urn).QualifiedType() &&
			strings.HasPrefix(r.name(), other.name()) && (parent == nil || len(other.name()) > len(parent.name())) {
			parent = other
		}
	}
	return parent
}

func (c *Collector) unit(owner *record, members []*record) Unit {
	u := Unit{Name: owner.name(), Type: cmp.Or(c.typeIDs[owner.kind()], owner.kind()), Action: Same}
	if owner.formerURN != "" && resource.URN(owner.formerURN).Name() != u.Name {
		u.RenamedFrom = resource.URN(owner.formerURN).Name()
	}
	// Events arrive in a different order each time.
	slices.SortFunc(members, func(a, b *record) int { return cmp.Compare(a.urn, b.urn) })
	for _, r := range members {
		u.add(r)
	}
	switch {
	case owner.action == Create || owner.action == Delete:
		u.Action = owner.action
	case len(u.Resources) > 0 || owner.action != Same || owner.formerURN != "":
		u.Action = Update
	}
	switch working := slices.ContainsFunc(members, func(r *record) bool { return r.working }); {
	case len(u.Errors) > 0 || slices.ContainsFunc(members, func(r *record) bool { return r.failed }):
		u.Status, u.Progress = Failed, ""
	case working && c.ended:
		u.Status, u.Progress = Stopped, ""
	case working:
		u.Status = Running
	default:
		u.Status = Done
	}
	return u
}

func (u *Unit) add(r *record) {
	drifted := make(map[string]bool, len(r.drift))
	for _, text := range r.drift {
		drifted[text] = true
	}
	for _, text := range r.steps {
		step := Step{Text: text, Drift: drifted[text]}
		if match := wavePrefix.FindStringSubmatch(text); match != nil {
			step.Wave, _ = strconv.Atoi(match[1])
		}
		u.Steps, u.Disruption.Waves = append(u.Steps, step), max(u.Disruption.Waves, step.Wave)
	}
	for _, note := range r.notes {
		if margin, ok := strings.CutPrefix(note, quorumPrefix); ok {
			u.Disruption.Quorum = margin
		} else {
			u.Notes = append(u.Notes, note)
		}
	}
	if r.custom && r.action != Same {
		u.Resources = append(u.Resources, Resource{r.kind(), cmp.Or(r.object, r.name()), r.action, slices.Clone(r.properties), slices.Clone(r.values.found), r.values.more})
	}
	if r.isObject() && r.action == Replace {
		u.Disruption.Replaced++
	} else if r.isObject() && r.action == Delete {
		u.Disruption.Deleted++
	}
	u.Drift, u.Progress = append(u.Drift, r.drift...), cmp.Or(r.progress, u.Progress)
	u.Warnings, u.Errors = appendNew(u.Warnings, r.Warnings...), appendNew(u.Errors, r.Errors...)
}
