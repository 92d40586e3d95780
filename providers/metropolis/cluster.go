package metropolis

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/curatorpb"
)

// Info is a cluster's identity and configuration.
type Info struct {
	CAFingerprint string
	Domain        string
	TPMMode       commonpb.ClusterConfiguration_TPMMode
	StoragePolicy commonpb.ClusterConfiguration_StorageSecurityPolicy
	// LabelSync holds the patterns of the label keys that are copied to Kubernetes.
	LabelSync []string
	// Directory holds up to 15 UP nodes. They need not be consensus members, or have an address.
	Directory *commonpb.ClusterDirectory
}

// Info reads the cluster's identity and configuration.
func (c *Client) Info(ctx context.Context) (Info, error) {
	var response *apipb.GetClusterInfoResponse
	err := c.call(ctx, "reading the cluster's configuration", func(ctx context.Context) (err error) {
		response, err = c.management.GetClusterInfo(ctx, &apipb.GetClusterInfoRequest{})
		return err
	})
	if err != nil {
		return Info{}, err
	}
	config := response.GetClusterConfiguration()
	info := Info{
		Domain:        config.GetClusterDomain(),
		TPMMode:       config.GetTpmMode(),
		StoragePolicy: config.GetStorageSecurityPolicy(),
		Directory:     response.GetClusterDirectory(),
	}
	if credentials := c.Credentials(); credentials != nil {
		info.CAFingerprint = credentials.CAFingerprint()
	}
	for _, rule := range config.GetKubernetes().GetNodeLabelsToSynchronize() {
		info.LabelSync = append(info.LabelSync, rule.GetRegexp())
	}
	return info, nil
}

// ConfigureLabelSync replaces the patterns of the label keys that are copied to
// Kubernetes. They are unanchored Go regular expressions, checked here because
// the cluster stores anything.
func (c *Client) ConfigureLabelSync(ctx context.Context, patterns []string) error {
	const what = "setting which labels reach Kubernetes"
	kubernetes := &commonpb.ClusterConfiguration_Kubernetes{}
	for _, pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
		kubernetes.NodeLabelsToSynchronize = append(kubernetes.NodeLabelsToSynchronize,
			&commonpb.ClusterConfiguration_Kubernetes_NodeLabelsToSynchronize{Regexp: pattern})
	}
	request := &apipb.ConfigureClusterRequest{
		NewConfig: &commonpb.ClusterConfiguration{Kubernetes: kubernetes},
		// Without a mask the leader crashes, and so would each successor on a retry.
		UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"kubernetes.node_labels_to_synchronize"}},
	}
	return c.call(ctx, what, func(ctx context.Context) error {
		_, err := c.management.ConfigureCluster(ctx, request)
		return err
	})
}

// RegisterTicket returns the secret with which a machine asks to join. It never changes.
func (c *Client) RegisterTicket(ctx context.Context) ([]byte, error) {
	var response *apipb.GetRegisterTicketResponse
	err := c.call(ctx, "reading the register ticket", func(ctx context.Context) (err error) {
		response, err = c.management.GetRegisterTicket(ctx, &apipb.GetRegisterTicketRequest{})
		return err
	})
	return response.GetTicket(), err
}

// Member is a member of the cluster's etcd.
type Member struct {
	ID string
	// Voter is false for a learner, which does not count towards the quorum yet.
	Voter bool
}

// ConsensusStatus lists etcd's members, sorted by id. It says nothing of their health.
func (c *Client) ConsensusStatus(ctx context.Context) ([]Member, error) {
	var response *curatorpb.GetConsensusStatusResponse
	err := c.call(ctx, "listing the consensus members", func(ctx context.Context) (err error) {
		response, err = c.curator.GetConsensusStatus(ctx, &curatorpb.GetConsensusStatusRequest{})
		return err
	})
	var members []Member
	for _, member := range response.GetEtcdMember() {
		members = append(members, Member{ID: member.GetId(), Voter: member.GetStatus() == curatorpb.GetConsensusStatusResponse_EtcdMember_STATUS_FULL})
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.ID, b.ID) })
	return members, err
}
