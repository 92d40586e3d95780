package metropolis

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/fleet"
	"github.com/metrostate-io/metrostate/providers/resources"
)

// ScheduleOnMastersPolicy says when masters also run workloads.
type ScheduleOnMastersPolicy string

const (
	ScheduleAlways        ScheduleOnMastersPolicy = "always"
	ScheduleWhenNoWorkers ScheduleOnMastersPolicy = "when-no-workers"
	ScheduleNever         ScheduleOnMastersPolicy = "never"
)

// Values lists the policies.
func (ScheduleOnMastersPolicy) Values() []ScheduleOnMastersPolicy {
	return []ScheduleOnMastersPolicy{ScheduleAlways, ScheduleWhenNoWorkers, ScheduleNever}
}

// KubernetesArgs are the settings of [Kubernetes].
type KubernetesArgs struct {
	// ScheduleOnMastersPolicy says when the masters are workers too. A master that is also among the workers always is.
	ScheduleOnMastersPolicy pulumix.Input[ScheduleOnMastersPolicy] `unit:"scheduleOnMastersPolicy" default:"when-no-workers"`
	// NodeLabelsToSynchronize are unanchored Go regular expressions. A node's label reaches its Kubernetes Node if its
	// key matches one. When unset, the cluster keeps the list it has.
	NodeLabelsToSynchronize pulumix.Input[[]string] `unit:"nodeLabelsToSynchronize,optional"`
	// TrustNodeLabels lets a node that was picked by label become a master, although it chose its own first labels.
	TrustNodeLabels pulumix.Input[bool] `unit:"trustNodeLabels" default:"false"`
	// MaxDemotions is the most nodes that may lose the worker role in one run. A plan with more is refused.
	MaxDemotions pulumix.Input[int] `unit:"maxDemotions" default:"3" min:"0"`
	// AbandonVolumes lets a node lose the worker role although it has bound local volumes, which no pod can then use.
	AbandonVolumes pulumix.Input[bool] `unit:"abandonVolumes" default:"false"`
	// AllowFewerMembers lets a running consensus member leave although fewer than three remain.
	// With encrypted storage, the restart of any member then ends the cluster for good.
	AllowFewerMembers pulumix.Input[bool] `unit:"allowFewerMembers" default:"false"`
	// Timeout bounds each wait: for the lock, a drain, or a new member's vote.
	Timeout pulumix.Input[string] `unit:"timeout" default:"10m"`

	// Cluster is the cluster that the nodes belong to.
	Cluster contract.Wire[entities.MetropolisCluster] `unit:"cluster"`
	// Masters become consensus members and Kubernetes controllers.
	Masters contract.Wire[[]entities.Node] `unit:"masters"`
	// Workers become Kubernetes workers and, unless they are masters too, nothing else.
	Workers contract.Wire[[]entities.Node] `unit:"workers,optional"`
}

// Kubernetes makes a Kubernetes cluster of masters and workers, in an order that keeps the quorum and a controller.
// A node that leaves both lists, or whose unit is deleted, keeps its roles.
type Kubernetes struct {
	pulumi.ResourceState
	ClusterOutputs
}

// NewKubernetes registers the unit metropolis.kubernetes.
func NewKubernetes(ctx *pulumi.Context, name string, args *KubernetesArgs, opts ...pulumi.ResourceOption) (*Kubernetes, error) {
	return kubernetes.New(ctx, name, args, opts...)
}

var kubernetes = contract.Define(family, contract.Definition[KubernetesArgs, Kubernetes]{
	ID:    "metropolis.kubernetes",
	Title: "Kubernetes on Metropolis",
	Icon:  "mdi:kubernetes",
	Check: func(c *contract.Checker) {
		contract.CheckText(c, "timeout", entities.ParseTimeout)
		contract.CheckText(c, "nodeLabelsToSynchronize", parseLabelPattern)
	},
	Build: buildKubernetes,
})

// parseLabelPattern drops the spaces around a pattern, as no key has any.
func parseLabelPattern(text string) (string, error) {
	pattern := strings.TrimSpace(text)
	if pattern == "" {
		return "", errors.New(`an empty pattern would match every label; write ".*" if that is meant`)
	}
	_, err := regexp.Compile(pattern)
	return pattern, err
}

func buildKubernetes(s *contract.Scope, args *KubernetesArgs, out *Kubernetes) error {
	assign := func(r *contract.Reader) (map[string]fleet.Assignment, error) { return assignKubernetes(r, s, args) }
	inputs := poolInputs(resources.PoolInputs{}, targetOf(args.Cluster, args.Timeout), assign, args.MaxDemotions, args.AbandonVolumes, args.AllowFewerMembers)
	if s.Given("nodeLabelsToSynchronize") {
		patterns := contract.Derive(func(r *contract.Reader) ([]string, error) {
			patterns := []string{}
			for _, text := range contract.Get(r, args.NodeLabelsToSynchronize) {
				pattern, _ := parseLabelPattern(text) // Check has seen it parse.
				patterns = append(patterns, pattern)
			}
			slices.Sort(patterns)
			patterns = slices.Compact(patterns)
			cluster := "the cluster " + contract.Get(r, contract.Field(args.Cluster, connectionField)).CAFingerprint
			return patterns, declare(s, fleet.Intents{Subjects: []string{cluster}, Settings: map[string]string{"nodeLabelsToSynchronize": strings.Join(patterns, " ")}})
		})
		inputs = contract.With(inputs, contract.Set(func(in *resources.PoolInputs) *[]string { return &in.LabelSync }, patterns))
	}
	revision, err := resources.NodePool.Register(s, inputs)
	if err != nil {
		return err
	}
	out.ClusterOutputs = outputsOf(s, changedBy(args.Cluster, revision))
	return nil
}

func assignKubernetes(r *contract.Reader, s *contract.Scope, args *KubernetesArgs) (map[string]fleet.Assignment, error) {
	masters, err := getPicks(r, args.Masters)
	if err != nil {
		return nil, err
	}
	if len(masters) == 0 {
		return nil, errors.New("masters: no node arrives on this input, and Kubernetes needs at least one")
	}
	workers, err := getPicks(r, args.Workers)
	if err != nil {
		return nil, err
	}
	policy, trusted := contract.Get(r, args.ScheduleOnMastersPolicy), contract.Get(r, args.TrustNodeLabels)
	nodes := map[string]fleet.Assignment{}
	for id := range workers {
		nodes[id] = fleet.Assignment{Roles: inOrder(entities.KubernetesWorker)}
	}
	for id, byLabel := range masters {
		roles := inOrder(entities.ConsensusMember, entities.KubernetesController)
		if _, listed := workers[id]; listed || policy == ScheduleAlways || policy == ScheduleWhenNoWorkers && len(workers) == 0 {
			roles = append(roles, entities.KubernetesWorker)
		}
		nodes[id] = fleet.Assignment{Roles: roles, Untrusted: byLabel && !trusted}
	}
	return nodes, declare(s, fleet.Intents{Roles: rolesOf(nodes)})
}
