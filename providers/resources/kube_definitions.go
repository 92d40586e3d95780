package resources

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/providers/kube"
	"github.com/metrostate-io/metrostate/providers/kubeobjects"
	"github.com/metrostate-io/metrostate/providers/upstream"
)

// KubeTarget is a Kubernetes cluster, without the fields that change as nodes come and go.
type KubeTarget struct {
	ID         string `json:"id"`
	Kubeconfig string `json:"kubeconfig" secret:"true"`
}

func (t KubeTarget) client(call *contract.Call) (*kube.Client, error) {
	return contract.Shared(call, t.Kubeconfig, func(context.Context) (*kube.Client, error) {
		config, err := kube.Load(t.Kubeconfig)
		if err != nil {
			return nil, err
		}
		return kube.NewClient(config)
	})
}

// DefinitionsInputs choose a set of CRDs.
type DefinitionsInputs struct {
	Cluster KubeTarget `json:"cluster"`
	// Channel is a channel of the Gateway API. Empty means cert-manager's CRDs.
	Channel        string `json:"channel,omitzero"`
	Source         string `json:"source,omitzero"`
	ReplaceVersion string `json:"replaceVersion,omitzero"`
}

// KubeDefinitions installs and upgrades CRDs, and never deletes one. Their megabyte of schemas stays out of the state.
var KubeDefinitions = &contract.Resource[DefinitionsInputs, struct{}]{
	Token: Package + ":k8s:Definitions",
	Plan: func(ctx context.Context, call *contract.Call, req contract.Request[DefinitionsInputs, struct{}]) (plan contract.Plan[struct{}], err error) {
		in := req.Inputs
		client, err := in.Cluster.client(call)
		if err != nil {
			return plan, err
		}
		wanted := kubeobjects.Definitions{Replace: in.ReplaceVersion}
		if in.Channel == "" {
			wanted.Release = kubeobjects.Release{Version: upstream.CertManager.Version}
			wanted.Manifests, err = upstream.CertManagerDefinitions(ctx, in.Source)
		} else {
			wanted.Release = kubeobjects.Release{Version: upstream.GatewayAPI.Version, Channel: in.Channel}
			wanted.Manifests, err = upstream.GatewayDefinitions(ctx, in.Source, in.Channel)
		}
		if err != nil {
			return plan, err
		}
		changes, notes, err := wanted.Plan(ctx, client)
		// One at a time: a small API server that compiles ten schemas at once answers none of them in time.
		plan = kubePlan[struct{}](slices.Collect(slices.Chunk(changes, 1))...)
		plan.Notes = notes
		return plan, kubeRefusal(err)
	},
}

// kubePlan applies stages in order, and the changes of each side by side.
func kubePlan[State any](stages ...[]kubeobjects.Change) (plan contract.Plan[State]) {
	for _, stage := range stages {
		for _, change := range stage {
			plan.Steps = append(plan.Steps, contract.Step{Text: change.Sentence})
		}
	}
	plan.Apply = func(ctx context.Context, _ *State) error {
		for _, stage := range stages {
			var writes errgroup.Group
			writes.SetLimit(8)
			for _, change := range stage {
				writes.Go(func() error { return change.Apply(ctx) })
			}
			if err := writes.Wait(); err != nil {
				return err
			}
		}
		return nil
	}
	return plan
}

func kubeRefusal(err error) error {
	if _, refused := errors.AsType[kubeobjects.RefusalError](err); refused {
		return contract.Refuse(err)
	}
	return err
}
