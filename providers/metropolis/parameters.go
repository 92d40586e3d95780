package metropolis

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// A Machine is what boot parameters say about the machine that reads them.
type Machine struct {
	// Labels are the node's first labels.
	Labels map[string]string `json:"labels,omitzero"`
	// Network is left zero for DHCP.
	Network entities.MachineNetwork `json:"network,omitzero"`
}

// A Founding is what the first machine decides for its cluster. None of it can be changed later.
type Founding struct {
	Domain        string                 `json:"domain"`
	TPMMode       entities.TPMMode       `json:"tpmMode"`
	StoragePolicy entities.StoragePolicy `json:"storagePolicy"`
}

// Parameters makes a machine found a cluster that belongs to the holder of an owner key. They hold only the key's
// public half. Equal arguments give equal bytes.
func (f Founding) Parameters(ownerKey entities.Secret, machine Machine) (entities.NodeParameters, error) {
	key, err := resolveOwnerKey(ownerKey)
	if err != nil {
		return entities.NodeParameters{}, err
	}
	domain, err := entities.ParseClusterDomain(f.Domain)
	if err != nil {
		return entities.NodeParameters{}, err
	}
	tpm, storage := slices.Index(f.TPMMode.Values(), f.TPMMode)+1, slices.Index(f.StoragePolicy.Values(), f.StoragePolicy)+1
	if tpm == 0 || storage == 0 {
		return entities.NodeParameters{}, fmt.Errorf("the TPM mode must be one of %v, and the storage policy one of %v", f.TPMMode.Values(), f.StoragePolicy.Values())
	}
	return machine.encode(&apipb.NodeParameters{Cluster: &apipb.NodeParameters_ClusterBootstrap_{
		ClusterBootstrap: &apipb.NodeParameters_ClusterBootstrap{
			OwnerPublicKey: key.Public().(ed25519.PublicKey),
			InitialClusterConfiguration: &commonpb.ClusterConfiguration{
				ClusterDomain:         domain,
				TpmMode:               commonpb.ClusterConfiguration_TPMMode(tpm),
				StorageSecurityPolicy: commonpb.ClusterConfiguration_StorageSecurityPolicy(storage),
			},
			Labels: machine.labels(),
		},
	}})
}

// An Invitation is what a machine needs in order to find a cluster and ask to join it.
type Invitation struct {
	// Ticket is the register ticket, in base64.
	Ticket entities.Secret `json:"ticket"`
	// CA is the cluster's CA certificate, as DER in base64.
	CA string `json:"ca"`
	// Members maps the ids of consensus members to their addresses.
	Members map[string]string `json:"members"`
}

// Invite returns an invitation that names the consensus members among the nodes. The cluster's own directory is of no
// use for this: it lists any 15 nodes, and only members can tell a newcomer who leads.
func (c *Client) Invite(ctx context.Context, nodes []entities.Node) (Invitation, error) {
	members := MemberAddresses(nodes)
	if len(members) == 0 {
		return Invitation{}, errors.New("no consensus member is in service and reports an address, so a new machine could not find the cluster")
	}
	ticket, err := c.RegisterTicket(ctx)
	if err != nil {
		return Invitation{}, err
	}
	encode := base64.StdEncoding.EncodeToString
	return Invitation{Ticket: entities.Secret(encode(ticket)), CA: encode(c.Credentials().CA().Raw), Members: members}, nil
}

// MemberAddresses maps the id of each consensus member that is up and reports an address to that address.
func MemberAddresses(nodes []entities.Node) map[string]string {
	members := map[string]string{}
	for _, node := range nodes {
		if node.State == entities.NodeUp && node.HasRole(entities.ConsensusMember) && len(node.Endpoints) > 0 {
			members[node.ID] = node.Endpoints[0].Host()
		}
	}
	return members
}

// Parameters makes a machine register with the cluster and wait for approval. Equal arguments give equal bytes.
func (i Invitation) Parameters(machine Machine) (entities.NodeParameters, error) {
	ticket, ticketErr := base64.StdEncoding.DecodeString(string(i.Ticket))
	ca, caErr := base64.StdEncoding.DecodeString(i.CA)
	if ticketErr != nil || caErr != nil || len(ticket) == 0 || len(ca) == 0 || len(i.Members) == 0 {
		return entities.NodeParameters{}, errors.New("an invitation needs a ticket and a CA in base64, and a member")
	}
	directory := &commonpb.ClusterDirectory{}
	for _, id := range slices.Sorted(maps.Keys(i.Members)) {
		directory.Nodes = append(directory.Nodes, &commonpb.ClusterDirectory_Node{
			Id: id, Addresses: []*commonpb.ClusterDirectory_Node_Address{{Host: i.Members[id]}},
		})
	}
	return machine.encode(&apipb.NodeParameters{Cluster: &apipb.NodeParameters_ClusterRegister_{
		ClusterRegister: &apipb.NodeParameters_ClusterRegister{
			ClusterDirectory: directory, RegisterTicket: ticket, CaCertificate: ca, Labels: machine.labels(),
		},
	}})
}

func (m Machine) labels() *commonpb.NodeLabels {
	labels := &commonpb.NodeLabels{}
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		labels.Pairs = append(labels.Pairs, &commonpb.NodeLabels_Pair{Key: key, Value: m.Labels[key]})
	}
	return labels
}

func (m Machine) encode(parameters *apipb.NodeParameters) (encoded entities.NodeParameters, err error) {
	// A node would drop a bad label without a word.
	if err := entities.CheckLabels(m.Labels); err != nil {
		return encoded, err
	}
	if parameters.NetworkConfig, err = networkMessage(m.Network); err != nil {
		return encoded, fmt.Errorf("network: %w", err)
	}
	binary, err := proto.MarshalOptions{Deterministic: true}.Marshal(parameters)
	return entities.NodeParameters{UserData: base64.StdEncoding.EncodeToString(binary)}, err
}
