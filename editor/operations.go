package editor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/graph/plan"
)

type kind string

const (
	preview kind = "preview"
	up      kind = "up"
	refresh kind = "refresh"
	destroy kind = "destroy"
)

// An operation is a run of Pulumi, as the page sees it.
type operation struct {
	// ID grows with each operation, also from one start of the editor to the next.
	ID        int64     `json:"id"`
	Kind      kind      `json:"kind"`
	Stack     stackName `json:"stack"`
	Started   time.Time `json:"started"`
	Ended     time.Time `json:"ended,omitzero"`
	Cancelled bool      `json:"cancelled"`
	// Stale says that a file has changed since a preview started.
	Stale  bool        `json:"stale"`
	Report plan.Report `json:"report"`
}

type run struct {
	operation
	collector *plan.Collector
	interrupt context.CancelFunc
	// files are those that decide what the run does, and stamp is how they were at its start.
	files  []string
	stamp  string
	events int
}

func (r *run) stale() bool { return r.Kind == preview && stamp(r.files...) != r.stamp }

// operations runs one operation at a time, and keeps the latest.
type operations struct {
	project *project
	running sync.WaitGroup

	mu     sync.Mutex
	latest *run
	closed bool
}

type startRequest struct {
	stackRequest
	Kind kind `json:"kind"`
	// Preview is the id of the preview that an up confirms.
	Preview int64 `json:"preview"`
	// Confirm is the stack's name, as the user typed it for a destroy.
	Confirm stackName `json:"confirm"`
}

func (o *operations) admit(r startRequest, invalid error) error {
	last := o.latest
	switch {
	case o.closed:
		return errors.New("the editor is stopping")
	case last != nil && last.Ended.IsZero():
		return fmt.Errorf("wait for the %s of %s to end", last.Kind, last.Stack)
	}
	switch r.Kind {
	case preview:
		return invalid
	case refresh:
	case up:
		if last == nil || last.ID != r.Preview || last.Kind != preview || last.Stack != r.Stack || last.Report.Result == plan.Failure {
			return errors.New("a deployment needs a successful preview of the same stack just before it")
		}
		if last.stale() {
			return errors.New("the graph, a file that it reads or the stack's config has changed since this preview; preview it again")
		}
	case destroy:
		if r.Confirm != r.Stack {
			return errors.New("type the stack's name to destroy it")
		}
	default:
		return fmt.Errorf("unknown operation %q", r.Kind)
	}
	return nil
}

func (o *operations) start(_ context.Context, r startRequest) (operation, error) {
	if err := r.Stack.check(); err != nil {
		return operation{}, err
	}
	g, specs, invalid := o.project.saved()
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.admit(r, invalid); err != nil {
		return operation{}, err
	}
	ctx, interrupt := context.WithCancel(context.Background())
	now := time.Now()
	next := &run{
		operation: operation{ID: now.UnixMicro(), Kind: r.Kind, Stack: r.Stack, Started: now},
		collector: plan.NewCollector(specs...).WithValues(), interrupt: interrupt, files: o.project.inputFiles(g, r.Stack),
	}
	next.stamp, next.Report, o.latest = stamp(next.files...), next.collector.Report(), next
	o.running.Go(func() {
		defer interrupt()
		report := next.collector.End(o.project.operate(ctx, r.Kind, r.Stack, func(event apitype.EngineEvent) {
			next.collector.Add(event)
			o.update(func() { next.events++ })
		}))
		o.update(func() { next.Report, next.Ended = report, time.Now() })
	})
	return next.operation, nil
}

func (o *operations) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
}

// inputFiles lists the files that decide what a deployment does.
func (p *project) inputFiles(g *graph.Graph, stack stackName) []string {
	paths := p.settingsFiles(stack)
	for _, f := range filesOf(g.File, map[*graph.File]bool{}) {
		paths = append(paths, graph.Within(p.dir, f.Path))
		if f.Root != nil {
			for _, name := range f.Root.References("file") {
				paths = append(paths, graph.Within(p.programDir(), name))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (o *operations) cancel(context.Context, nothing) (nothing, error) {
	o.update(func() {
		if r := o.latest; r != nil && r.Ended.IsZero() {
			r.Cancelled = true
			r.interrupt()
		}
	})
	return nothing{}, nil
}

// since returns the latest operation and its revision, or nil if that is the given one.
func (o *operations) since(revision string) (*operation, string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.latest
	if r == nil {
		return nil, ""
	}
	shown := r.operation
	shown.Stale = r.stale()
	latest := fmt.Sprint(r.ID, r.events, r.Ended.IsZero(), r.Cancelled, shown.Stale)
	if latest == revision {
		return nil, latest
	}
	if r.Ended.IsZero() {
		shown.Report = r.collector.Report()
	}
	return &shown, latest
}

func (o *operations) close() {
	o.update(func() { o.closed = true })
	_, _ = o.cancel(context.Background(), nothing{})
	o.running.Wait()
}
