package editor

import (
	"context"
	"sync"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
)

// startPatience is how long a cancel waits for a Pulumi that sends no event, as its backend may not be answering.
const startPatience = 30 * time.Second

// operate runs an operation, and has passed on all its events when it returns.
//
// Pulumi holds the stack's lock for longer than it handles interrupts, and one outside that time kills it with the
// stack locked. So a cancel waits for the first event, and is dropped after the summary.
func (p *project) operate(cancelled context.Context, k kind, name stackName, each func(apitype.EngineEvent)) error {
	s, err := p.stack(cancelled, name)
	if err != nil {
		return err
	}
	if err := cancelled.Err(); err != nil {
		return err
	}
	ctx, interrupt := context.WithCancel(context.WithoutCancel(cancelled))
	defer interrupt()
	// The stream stays open if Pulumi fails before it connects.
	stream, ended := make(chan events.EngineEvent), make(chan nothing)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer close(ended)
	reading.Go(func() {
		cancel, overdue := cancelled.Done(), (<-chan time.Time)(nil)
		started, summarised := k == preview, false // A preview takes no lock.
		for {
			select {
			case event, open := <-stream:
				if !open {
					return
				}
				started, summarised = true, summarised || event.SummaryEvent != nil
				each(event.EngineEvent)
			case <-cancel:
				cancel, overdue = nil, time.After(startPatience)
			case <-overdue:
				started = true
			case <-ended:
				return
			}
			if cancelled.Err() != nil && started && !summarised {
				interrupt()
			}
		}
	})
	switch k {
	case preview:
		_, err = s.Preview(ctx, optpreview.EventStreams(stream))
	case up:
		_, err = s.Up(ctx, optup.EventStreams(stream), optup.ShowSecrets(false))
	case refresh:
		_, err = s.Refresh(ctx, optrefresh.EventStreams(stream), optrefresh.ShowSecrets(false))
	case destroy:
		_, err = s.Destroy(ctx, optdestroy.EventStreams(stream), optdestroy.ShowSecrets(false))
	}
	return brief(err)
}
