package sandbox

import (
	"context"
	"crypto/ed25519"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

const directorySize = 15

// management is the leader's Management service. Its DecommissionNode is unimplemented, as in Metropolis.
type management struct {
	apipb.UnimplementedManagementServer
	s *Sandbox
}

// lockLeader takes the leader-wide lock.
func lockLeader(ctx context.Context) (unlock func(), err error) {
	lock := visitOf(ctx).term.lock
	select {
	case lock <- struct{}{}:
		return func() { <-lock }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// inTerm runs f under the lock, unless leadership has changed since the call came in.
func (s *Sandbox) inTerm(ctx context.Context, f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.term != visitOf(ctx).term {
		return errTermOver
	}
	return f()
}

// write is inTerm for a call that changes the cluster, and is answerable for the consequences.
func (s *Sandbox) write(ctx context.Context, f func() error) error {
	return s.try(func() error {
		if s.term != visitOf(ctx).term {
			return errTermOver
		}
		defer s.audit(visitOf(ctx).Call)()
		return f()
	})
}

// subject is the id of the node that a request names.
func subject(request proto.Message) (string, error) {
	if byID, ok := request.(interface{ GetId() string }); ok && byID.GetId() != "" {
		if strings.Contains(byID.GetId(), "/") {
			return "", status.Error(codes.InvalidArgument, "invalid node id")
		}
		return byID.GetId(), nil
	}
	if byKey, ok := request.(interface{ GetPubkey() []byte }); ok && len(byKey.GetPubkey()) == ed25519.PublicKeySize {
		return nodeID(byKey.GetPubkey()), nil
	}
	return "", status.Error(codes.InvalidArgument, "the request needs a node id or a 32-byte public key")
}

// writeNode changes the node that a request names.
func (s *Sandbox) writeNode(ctx context.Context, request proto.Message, f func(*record) error) error {
	id, err := subject(request)
	if err != nil {
		return err
	}
	unlock, err := lockLeader(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return s.write(ctx, func() error {
		r := s.record(id)
		if r == nil {
			return status.Errorf(codes.NotFound, "node %s not found", id)
		}
		return f(r)
	})
}

func (m management) GetRegisterTicket(ctx context.Context, _ *apipb.GetRegisterTicketRequest) (*apipb.GetRegisterTicketResponse, error) {
	return &apipb.GetRegisterTicketResponse{Ticket: visitOf(ctx).cluster.Ticket}, nil
}

func (m management) GetClusterInfo(ctx context.Context, _ *apipb.GetClusterInfoRequest) (*apipb.GetClusterInfoResponse, error) {
	directory := &commonpb.ClusterDirectory{}
	info := &apipb.GetClusterInfoResponse{ClusterDirectory: directory}
	return info, m.s.inTerm(ctx, func() error {
		info.CaCertificate, info.ClusterConfiguration = m.s.Cluster.CA, m.s.Cluster.configuration()
		for _, r := range m.s.records() {
			if r.State != commonpb.NodeState_NODE_STATE_UP {
				continue
			}
			entry := &commonpb.ClusterDirectory_Node{Id: r.ID}
			if r.Status != nil && r.Status.Address != "" {
				entry.Addresses = []*commonpb.ClusterDirectory_Node_Address{{Host: r.Status.Address}}
			}
			if directory.Nodes = append(directory.Nodes, entry); len(directory.Nodes) == directorySize {
				break
			}
		}
		return nil
	})
}

// GetNodes holds the leader-wide lock until the last node is sent, so a slow reader blocks all writers.
func (m management) GetNodes(request *apipb.GetNodesRequest, stream grpc.ServerStreamingServer[apipb.Node]) error {
	s, ctx := m.s, stream.Context()
	keep, err := compileFilter(request.Filter)
	if err != nil {
		return err
	}
	unlock, err := lockLeader(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	var nodes []*apipb.Node
	var outcome error
	if err := s.inTerm(ctx, func() error {
		nodes = s.managementNodes()
		if s.faults.brokenListings.take() {
			nodes, outcome = nodes[:min(len(nodes), s.faults.breakListingAfter)], status.Error(codes.Unavailable, "the listing broke off")
		}
		return nil
	}); err != nil {
		return err
	}
	for _, node := range nodes {
		kept, err := keep(ctx, node)
		if kept {
			err = stream.Send(node)
		}
		if err != nil {
			return err
		}
	}
	return outcome
}

func (m management) ApproveNode(ctx context.Context, request *apipb.ApproveNodeRequest) (*apipb.ApproveNodeResponse, error) {
	return &apipb.ApproveNodeResponse{}, m.s.writeNode(ctx, request, func(r *record) error {
		m.s.approve(r)
		return nil
	})
}

func (s *Sandbox) approve(r *record) {
	if r.State == commonpb.NodeState_NODE_STATE_NEW {
		r.State = commonpb.NodeState_NODE_STATE_STANDBY
		s.touch(r.ID)
	}
}

func (m management) UpdateNodeRoles(ctx context.Context, request *apipb.UpdateNodeRolesRequest) (*apipb.UpdateNodeRolesResponse, error) {
	s := m.s
	return &apipb.UpdateNodeRolesResponse{}, s.writeNode(ctx, request, func(r *record) error {
		roles := r.Roles
		if request.ConsensusMember != nil {
			// What etcd has done stays done, even if a later check fails.
			defer s.reconsiderConsensus()
			roles.ConsensusMember = *request.ConsensusMember
			if err := s.changeMembership(r, roles.ConsensusMember); err != nil {
				return err
			}
		}
		if request.KubernetesController != nil {
			if roles.KubernetesController = *request.KubernetesController; roles.KubernetesController && !roles.ConsensusMember {
				return status.Error(codes.FailedPrecondition, errLoneController.Error())
			}
		}
		if request.KubernetesWorker != nil {
			roles.KubernetesWorker = *request.KubernetesWorker
		}
		r.Roles = roles
		s.touch(r.ID)
		return nil
	})
}

func (s *Sandbox) changeMembership(r *record, wanted bool) error {
	switch {
	case wanted:
		return s.addLearner(r.ID)
	case r.Roles.KubernetesController:
		return status.Error(codes.FailedPrecondition, "remove the Kubernetes controller role before the consensus role")
	case !s.mayRemoveMember(r.ID):
		return status.Error(codes.Unavailable, "etcd is unhealthy: the remaining members would have no majority")
	}
	s.removeMember(r.ID)
	if r.ID == s.term.leader.id {
		return errTermOver // It can no longer save the role. Its successor will.
	}
	return nil
}

func (m management) UpdateNodeLabels(ctx context.Context, request *apipb.UpdateNodeLabelsRequest) (*apipb.UpdateNodeLabelsResponse, error) {
	if err := checkLabelRequest(request); err != nil {
		return nil, err
	}
	return &apipb.UpdateNodeLabelsResponse{}, m.s.writeNode(ctx, request, func(r *record) error { return m.s.relabel(r, request) })
}

func (m management) DeleteNode(ctx context.Context, request *apipb.DeleteNodeRequest) (*apipb.DeleteNodeResponse, error) {
	return &apipb.DeleteNodeResponse{}, m.s.writeNode(ctx, request, func(r *record) error {
		if r.Roles != (Roles{}) && request.SafetyBypassHasRoles == nil {
			return status.Error(codes.FailedPrecondition, "the node still has roles")
		}
		if r.State == commonpb.NodeState_NODE_STATE_UP && request.SafetyBypassNotDecommissioned == nil {
			return status.Error(codes.FailedPrecondition, "the node is UP and has not been decommissioned")
		}
		m.s.deleteRecord(r.ID)
		if m.s.member(r.ID) != nil {
			m.s.reconsiderConsensus()
		}
		return nil
	})
}

func (m management) ConfigureCluster(ctx context.Context, request *apipb.ConfigureClusterRequest) (*apipb.ConfigureClusterResponse, error) {
	s, response := m.s, &apipb.ConfigureClusterResponse{}
	return response, s.write(ctx, func() error {
		if request.NewConfig == nil {
			return status.Error(codes.InvalidArgument, "new_config must be set")
		}
		if request.UpdateMask == nil {
			// Metropolis's leader crashes here.
			s.term.leader.takenDown = true
			s.goDown(s.term.leader, booting)
			return errTermOver
		}
		rules, base := s.Cluster.SyncLabels, request.BaseConfig
		for _, path := range request.UpdateMask.Paths {
			switch {
			case path != "kubernetes.node_labels_to_synchronize":
				return status.Errorf(codes.InvalidArgument, "%q cannot be changed", path)
			case request.NewConfig.Kubernetes == nil, base != nil && base.Kubernetes == nil:
				return status.Error(codes.InvalidArgument, "new_config and base_config must have the field kubernetes")
			case base != nil && !slices.Equal(syncRules(base), s.Cluster.SyncLabels):
				return status.Error(codes.FailedPrecondition, "base_config differs from the cluster's configuration")
			}
			rules = syncRules(request.NewConfig)
		}
		s.Cluster.SyncLabels = rules
		response.ResultingConfig = s.Cluster.configuration()
		return nil
	})
}
