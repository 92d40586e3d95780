package sandbox

import (
	"encoding/hex"
	"maps"
	"slices"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metrostate-io/metrostate/providers/metropolis/allocs"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/versionpb"
)

// managementNodes is the whole answer to GetNodes.
func (s *Sandbox) managementNodes() []*apipb.Node {
	versions := versionCache{}
	nodes := make([]*apipb.Node, len(s.records()))
	for i, r := range s.records() {
		health, age := s.health(r)
		nodes[i] = &apipb.Node{
			Pubkey: r.Key, Id: r.ID, State: r.State, TpmUsage: r.TPM,
			Status: r.Status.message(versions), Roles: r.Roles.message(), Labels: labelsMessage(r.Labels),
			Health: health, TimeSinceHeartbeat: durationpb.New(age),
		}
	}
	return nodes
}

// curatorNode is a node as Watch shows it. The cluster CA stands in for etcd's own.
func (s *Sandbox) curatorNode(r *record, versions versionCache) *curatorpb.Node {
	roles := r.Roles.message()
	if consensus := roles.ConsensusMember; consensus != nil {
		consensus.CaCertificate = s.Cluster.CA
		for _, member := range s.members() {
			url := "https://" + allocs.PortConsensus.On(member.ID)
			consensus.Peers = append(consensus.Peers, &commonpb.NodeRoles_ConsensusMember_Peer{Name: member.ID, Url: url})
		}
	}
	return &curatorpb.Node{Id: r.ID, State: r.State, Status: r.Status.message(versions), Roles: roles, Labels: labelsMessage(r.Labels)}
}

// versionCache spares a large cluster from parsing the same few versions for each node.
type versionCache map[string]*versionpb.Version

func (r *report) message(versions versionCache) *commonpb.NodeStatus {
	if r == nil {
		return nil
	}
	if versions[r.Version] == nil {
		versions[r.Version], _ = parseVersion(r.Version) // It was checked on its way in.
	}
	bootID, _ := hex.DecodeString(r.BootID)
	message := &commonpb.NodeStatus{ExternalAddress: r.Address, Timestamp: timestamppb.New(r.Time), Version: versions[r.Version], BootId: bootID}
	if r.Curator {
		message.RunningCurator = &commonpb.NodeStatus_RunningCurator{Port: int32(curatorPort)}
	}
	return message
}

func (r Roles) message() *commonpb.NodeRoles {
	message := &commonpb.NodeRoles{}
	if r.ConsensusMember {
		message.ConsensusMember = &commonpb.NodeRoles_ConsensusMember{}
	}
	if r.KubernetesController {
		message.KubernetesController = &commonpb.NodeRoles_KubernetesController{}
	}
	if r.KubernetesWorker {
		message.KubernetesWorker = &commonpb.NodeRoles_KubernetesWorker{}
	}
	return message
}

func labelsMessage(labels map[string]string) *commonpb.NodeLabels {
	message := &commonpb.NodeLabels{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		message.Pairs = append(message.Pairs, &commonpb.NodeLabels_Pair{Key: key, Value: labels[key]})
	}
	return message
}

func (c *cluster) configuration() *commonpb.ClusterConfiguration {
	kubernetes := &commonpb.ClusterConfiguration_Kubernetes{}
	for _, rule := range c.SyncLabels {
		kubernetes.NodeLabelsToSynchronize = append(kubernetes.NodeLabelsToSynchronize,
			&commonpb.ClusterConfiguration_Kubernetes_NodeLabelsToSynchronize{Regexp: rule})
	}
	return &commonpb.ClusterConfiguration{ClusterDomain: c.Domain, TpmMode: c.TPMMode, StorageSecurityPolicy: c.Storage, Kubernetes: kubernetes}
}

func syncRules(configuration *commonpb.ClusterConfiguration) (rules []string) {
	for _, rule := range configuration.GetKubernetes().GetNodeLabelsToSynchronize() {
		rules = append(rules, rule.Regexp)
	}
	return rules
}
