package metropolis

import (
	"errors"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// OSUpdateArgs are the settings of [OSUpdate].
type OSUpdateArgs struct {
	// Image is the OS image that the nodes pull, as [http[s]://]host[:port]/repository[:tag]@sha256:<hex>.
	Image pulumix.Input[string] `unit:"image"`
	// Version is the version in the image: a release such as 1.2.3, or one build as `metrostate status` shows it.
	// Nodes that run it are left alone, and a node that comes back on another stops the update.
	Version pulumix.Input[string] `unit:"version"`
	// MaxUnavailable is the most nodes that restart at once. Consensus members always restart alone.
	MaxUnavailable pulumix.Input[int] `unit:"maxUnavailable" default:"1" min:"1"`
	// Canary is how many nodes, up to maxUnavailable, must come back well before any other is touched.
	// With 0, the first wave is a full one.
	Canary pulumix.Input[int] `unit:"canary" default:"1" min:"0"`
	// Drain evicts a worker's pods before it restarts, as far as their disruption budgets allow.
	Drain pulumix.Input[bool] `unit:"drain" default:"true"`
	// Activation says whether a node restarts through its firmware, or straight into the new kernel.
	Activation pulumix.Input[metropolis.Activation] `unit:"activation" default:"reboot"`
	// Timeout bounds each wait: for the lock, a drain, an installation, or a node's return.
	Timeout pulumix.Input[string] `unit:"timeout" default:"15m"`
	// AllowDowngrade also updates the nodes that run a newer version.
	AllowDowngrade pulumix.Input[bool] `unit:"allowDowngrade" default:"false"`
	// AllowDowntime restarts a member even if the others are no majority, in a cluster whose storage policy forbids
	// encryption. With any other policy that would end the cluster, and is refused all the same.
	AllowDowntime pulumix.Input[bool] `unit:"allowDowntime" default:"false"`

	// Cluster is the cluster that the nodes belong to.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
	// Nodes are the nodes to update. Those that are out of service or not up are passed over.
	Nodes contract.Wire[[]entities.Node] `unit:"nodes"`
}

// OSUpdate keeps nodes on an OS version. It updates a canary, then the workers in waves, then the consensus members
// one at a time with the leader last. It stops at the first failure, and the next run carries on.
type OSUpdate struct {
	pulumi.ResourceState
	ClusterOutputs
}

// NewOSUpdate registers the unit metropolis.os-update.
func NewOSUpdate(ctx *pulumi.Context, name string, args *OSUpdateArgs, opts ...pulumi.ResourceOption) (*OSUpdate, error) {
	return osUpdate.New(ctx, name, args, opts...)
}

var osUpdate = contract.Define(family, contract.Definition[OSUpdateArgs, OSUpdate]{
	ID:    "metropolis.os-update",
	Title: "OS Update",
	Icon:  "mdi:update",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "image", metropolis.ParseImage)
		contract.CheckText(c, "version", metropolis.ParseVersion)
		contract.CheckText(c, "timeout", entities.ParseTimeout)
		canary, _ := contract.Setting[int](c, "canary")
		if most, known := contract.Setting[int](c, "maxUnavailable"); known && most > 0 && canary > most {
			c.Reject("canary", "cannot be more than maxUnavailable, which is %d", most)
		}
	},
	Build: buildOSUpdate,
})

func buildOSUpdate(s *contract.Scope, args *OSUpdateArgs, out *OSUpdate) error {
	rollout := contract.Derive(func(r *contract.Reader) (resources.Rollout, error) {
		image, imageErr := metropolis.ParseImage(contract.Get(r, args.Image))
		version, versionErr := metropolis.ParseVersion(contract.Get(r, args.Version))
		return resources.Rollout{
			Image: image.String(), Version: version.String(), Activation: contract.Get(r, args.Activation),
			MaxUnavailable: contract.Get(r, args.MaxUnavailable), Canary: contract.Get(r, args.Canary), Drain: contract.Get(r, args.Drain),
			AllowDowngrade: contract.Get(r, args.AllowDowngrade), AllowDowntime: contract.Get(r, args.AllowDowntime),
		}, errors.Join(imageErr, versionErr)
	})
	nodes := contract.Derive(func(r *contract.Reader) (map[string]bool, error) {
		picked, err := getPicks(r, args.Nodes)
		if err != nil {
			return nil, err
		}
		nodes := map[string]bool{}
		for id := range picked {
			nodes[id] = true
		}
		return nodes, declare(s, fleet.Intents{Subjects: picked.ids(), Settings: map[string]string{"the version": contract.Get(r, rollout).Version}})
	})
	revision, err := resources.OSUpdate.Register(s, contract.With(contract.Known(resources.UpdateInputs{}),
		contract.Set(func(in *resources.UpdateInputs) *resources.Target { return &in.Target }, targetOf(args.Cluster, args.Timeout)),
		contract.Set(func(in *resources.UpdateInputs) *map[string]bool { return &in.Nodes }, nodes),
		contract.Set(func(in *resources.UpdateInputs) *resources.Rollout { return &in.Rollout }, rollout),
	))
	if err != nil {
		return err
	}
	out.ClusterOutputs = outputsOf(s, changedBy(args.Cluster, revision))
	return nil
}
