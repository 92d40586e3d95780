package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// tries is how often a node is asked to install or restart, since a failure and a lost reply look alike.
const tries = 3

// awaitClear waits until the nodes that choose picks may restart: the lock is ours, the planner has no objection to
// the world as it is, and those nodes answer. Health lags, so for a member every other member must answer too.
func (r *rollout) awaitClear(ctx context.Context, choose func(world, updatePlan) Nodes) error {
	return until(ctx, r.run.Timeout, func() error {
		err := r.checkClear(ctx, choose)
		if _, wrong := errors.AsType[*metropolis.WrongNodeError](err); wrong {
			return final(err)
		}
		if err != nil && ctx.Err() == nil {
			r.say("waiting: " + firstLine(err))
		}
		return err
	})
}

func (r *rollout) checkClear(ctx context.Context, choose func(world, updatePlan) Nodes) error {
	if err := r.held.confirm(ctx); err != nil {
		return err
	}
	r.Forget()
	w, err := r.observe(ctx, r.goal.OutOfService)
	if err != nil {
		return err
	}
	if r.held.lacksLease() {
		return errStale
	}
	if err := errors.Join(r.proveInherited(ctx, w), r.uncordonCurrent(ctx, w.nodes)); err != nil {
		return err
	}
	if _, regardless := planUpdate(w.hopeful(everyNode), r.goal, r.encrypted); regardless != nil {
		return final(regardless)
	}
	plan, err := planUpdate(w, r.goal, r.encrypted)
	if err != nil {
		return err
	}
	needed := slices.Clone(choose(w, plan))
	if slices.ContainsFunc(needed, func(n Node) bool { return n.HasRole(entities.KubernetesController) }) {
		if err := r.updatedControllersServe(ctx, w); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(needed, w.isMember) {
		if len(needed) > 1 {
			return final(fmt.Errorf("one of %s has become a consensus member meanwhile", ListIDs(needed.ids())))
		}
		for _, node := range w.nodes {
			votes, inEtcd := w.voters[node.ID]
			switch {
			case !inEtcd || w.outOfService[node.ID]:
			case !votes:
				return fmt.Errorf("no member restarts while %s is a learner", node.ID)
			case node.ID != needed[0].ID:
				needed = append(needed, node)
			}
		}
	}
	return each(needed, func(node Node) error {
		if err := r.ping(ctx, node); err != nil {
			return fmt.Errorf("node %s does not answer: %w", node.ID, err)
		}
		return nil
	})
}

func (r *rollout) ping(ctx context.Context, node Node) error {
	return within(ctx, promptly, func(ctx context.Context) error { return r.client.Ping(ctx, node.Node) })
}

// updateWave drains before it stages, as only a drain can be undone. The wave ahead installs while this one restarts.
func (r *rollout) updateWave(ctx context.Context, wave, ahead Nodes) error {
	if err := r.drain(ctx, wave); err != nil {
		return err
	}
	r.say("installing on " + ListIDs(wave.ids()))
	if err := r.stage(ctx, wave); err != nil {
		return err
	}
	staging, stopStaging := context.WithCancel(ctx)
	defer stopStaging()
	stagedAhead := make(chan error, 1)
	started := false
	err := r.restart(ctx, wave, func() {
		if !started {
			started = true
			go func() { stagedAhead <- r.stage(staging, ahead) }()
		}
	})
	if err != nil {
		stopStaging()
	}
	if started {
		if aheadErr := <-stagedAhead; err == nil {
			err = aheadErr
		}
	}
	return err
}

func (r *rollout) drain(ctx context.Context, wave Nodes) error {
	workers := slices.DeleteFunc(slices.Clone(wave), func(n Node) bool { return !n.HasRole(entities.KubernetesWorker) }).ids()
	exists, running := r.kube.state()
	switch {
	case !r.goal.Drain || !exists || len(workers) == 0:
		return nil
	case !running:
		return fmt.Errorf("%s cannot be drained while no controller runs (%s)", ListIDs(workers), r.kube.controllerIDs())
	}
	r.say("draining " + ListIDs(workers))
	for _, id := range workers {
		r.cordoned[id] = true
	}
	return each(workers, func(id string) error {
		return r.kube.drain(ctx, kube.Drain{Node: id, Timeout: r.run.Timeout}, forUpdate)
	})
}

func (r *rollout) stage(ctx context.Context, nodes Nodes) error {
	ready := setOf(r.at(staged))
	return each(nodes, func(node Node) error {
		if ready[node.ID] {
			return nil
		}
		failures := 0
		err := until(ctx, r.run.Timeout, func() error {
			err := within(ctx, r.run.Timeout, func(ctx context.Context) error { return r.client.Stage(ctx, node.Node, r.goal.Image) })
			if _, neverAsked := errors.AsType[*metropolis.UnreachableError](err); !neverAsked {
				r.mark(node.ID, maybeStaged)
			}
			// Aborted is the installation of a run that was killed.
			if err != nil && status.Code(err) != codes.Aborted {
				if failures++; failures == tries {
					return final(err)
				}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("node %s could not install %v: %w", node.ID, r.goal.Image, err)
		}
		r.mark(node.ID, staged)
		return nil
	})
}

// restart restarts the nodes and waits for them. It calls meanwhile each time that it has asked.
func (r *rollout) restart(ctx context.Context, wave Nodes, meanwhile func()) error {
	defer r.kube.shun("")
	kubelets, err := r.readKubelets(ctx, wave)
	if err == nil {
		err = r.flag(ctx, slices.Sorted(maps.Keys(kubelets)))
	}
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		// Draining and installing took time, so nothing that was judged before still holds.
		ids := wave.ids()
		if err := r.awaitClear(ctx, func(w world, _ updatePlan) Nodes {
			wave = nil
			for _, id := range ids {
				if node, ok := w.nodes.Find(id); ok && !r.goal.Version.Matches(node.Version) {
					wave = append(wave, *node)
				} else {
					r.mark(id, updated)
				}
			}
			return wave
		}); err != nil || wave == nil {
			return err
		}
		r.say("restarting " + ListIDs(wave.ids()))
		boots := make([]*boot, len(wave))
		for i, node := range wave {
			boots[i] = &boot{before: node, kubelet: kubelets[node.ID]}
			if r.mark(node.ID, restarted); node.HasRole(entities.KubernetesController) {
				r.kube.shun(node.ID)
			}
		}
		_ = each(boots, func(b *boot) error {
			b.doubt = within(ctx, promptly, func(ctx context.Context) error { return r.client.Restart(ctx, b.before.Node, r.goal.Activation) })
			return nil
		})
		r.held.quietAt = time.Now().Add(restartDelay)
		meanwhile()
		missed, err := r.awaitBoots(ctx, boots)
		if err != nil {
			return err
		}
		r.held.quietAt, wave = time.Time{}, nil
		for _, b := range missed {
			r.mark(b.before.ID, staged)
			wave, err = append(wave, b.before), errors.Join(err, fmt.Errorf("node %s could not be restarted: %w", b.before.ID, b.doubt))
		}
		if wave == nil || try == tries {
			return err
		}
	}
}

// A boot is one node's restart.
type boot struct {
	before Node
	// kubelet is the node's kubelet before the restart, or nil if it need not be ready afterwards.
	kubelet *kube.Kubelet
	// fault is why the node, which is back and healthy, does not work yet.
	fault error
	// doubt is the error of the request, which may have been carried out all the same.
	doubt error
	// answeringSince is when a node in doubt began to answer, without a break, under its old boot id.
	answeringSince time.Time
}

// awaitBoots waits until each node has a new boot id, the wanted version and health, and works. It returns those that turn
// out never to have had the request. A failure does not cut short the wait for the others, so that they are uncordoned.
func (r *rollout) awaitBoots(ctx context.Context, boots []*boot) (missed []*boot, err error) {
	var failures []error
	err = until(ctx, r.run.Timeout, func() error {
		nodes, err := r.reread(ctx)
		if err != nil {
			return fmt.Errorf("node %s was told to restart, and the cluster does not answer: %w", boots[0].before.ID, err)
		}
		_ = each(boots, func(b *boot) error {
			if now, listed := nodes.Find(b.before.ID); listed && now.BootID != b.before.BootID && now.Health == entities.Healthy {
				b.fault = r.works(ctx, *now, b.kubelet)
			}
			return nil
		})
		var pending []error
		boots = slices.DeleteFunc(boots, func(b *boot) bool {
			id := b.before.ID
			now, listed := nodes.Find(id)
			switch {
			case !listed:
				failures = append(failures, fmt.Errorf("node %s was deleted during its restart", id))
			case now.BootID == b.before.BootID && r.neverAsked(ctx, b):
				missed = append(missed, b)
			case now.BootID == b.before.BootID:
				pending = append(pending, fmt.Errorf("node %s has not come back with a new boot id: wanted %v, running %s, health %s", id, r.goal.Version, now.Version, now.Health))
				return false
			case !r.goal.Version.Matches(now.Version):
				r.mark(id, fellBack)
				delete(r.unproven, id)
				failures = append(failures, fmt.Errorf("node %s restarted on the wrong version: wanted %v, running %s. "+
					"Either the image failed to boot and the node fell back, or the image is not of that version", id, r.goal.Version, now.Version))
			case now.Health != entities.Healthy:
				pending = append(pending, fmt.Errorf("node %s runs %s, but is not healthy (%s)", id, now.Version, now.Health))
				return false
			case b.fault != nil:
				pending = append(pending, b.fault)
				return false
			default:
				delete(r.unproven, id)
				r.mark(id, updated)
			}
			return true
		})
		return errors.Join(pending...)
	})
	return missed, errors.Join(append(failures, err)...)
}

// neverAsked reports whether a node in doubt has kept answering for longer than one that accepted would.
func (r *rollout) neverAsked(ctx context.Context, b *boot) bool {
	switch {
	case b.doubt == nil || r.ping(ctx, b.before) != nil:
		b.answeringSince = time.Time{}
	case b.answeringSince.IsZero():
		b.answeringSince = time.Now()
	}
	return !b.answeringSince.IsZero() && time.Since(b.answeringSince) > 2*restartDelay
}
