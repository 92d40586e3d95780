package sandbox

import (
	"cmp"
	"crypto/ed25519"
	"maps"
	"slices"
	"time"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// world is all that outlives the process. Exported fields, here and below, are the state file's format.
type world struct {
	Cluster  *cluster // nil until a machine bootstraps one
	Machines []*machine
	Pending  []string // ids of the machines that started out waiting
	Images   map[string]Image
}

// cluster is what the control plane stores.
type cluster struct {
	CAKey     ed25519.PrivateKey
	CA        []byte
	Owner     ed25519.PublicKey
	OwnerKey  ed25519.PrivateKey // nil if the owner came from boot parameters
	OwnerCert []byte
	Ticket    []byte

	Domain     string
	TPMMode    commonpb.ClusterConfiguration_TPMMode
	Storage    commonpb.ClusterConfiguration_StorageSecurityPolicy
	SyncLabels []string

	Records map[string]*record
	Members []*member
	Leader  string // the present leader, or else the last

	sorted []*record
	edits  kubeEdits
}

// A record is the cluster's entry for a node. It may outlive its machine.
type record struct {
	ID     string
	Key    ed25519.PublicKey
	State  commonpb.NodeState
	TPM    commonpb.NodeTPMUsage
	Roles  Roles
	Labels map[string]string `json:",omitempty"` // replaced, never modified
	Status *report           `json:",omitempty"`
}

// A report is the status that a node last sent.
type report struct {
	Address string
	Curator bool `json:",omitempty"`
	Version string
	BootID  string
	Time    time.Time
}

// A member is a node as etcd knows it.
type member struct {
	ID      string
	Learner bool `json:",omitempty"`
}

func (s *Sandbox) record(id string) *record {
	if s.Cluster == nil {
		return nil
	}
	return s.Cluster.Records[id]
}

// records lists the entries by id.
func (s *Sandbox) records() []*record {
	c := s.Cluster
	if c == nil {
		return nil
	}
	if c.sorted == nil {
		c.sorted = slices.SortedFunc(maps.Values(c.Records), func(a, b *record) int { return cmp.Compare(a.ID, b.ID) })
	}
	return c.sorted
}

func (s *Sandbox) addRecord(r *record) {
	s.Cluster.Records[r.ID], s.Cluster.sorted = r, nil
	s.touch(r.ID)
}

func (s *Sandbox) deleteRecord(id string) {
	delete(s.Cluster.Records, id)
	s.Cluster.sorted = nil
	s.touch(id)
}

// touch tells the watchers, and the node itself, that an entry has changed.
func (s *Sandbox) touch(id string) {
	for w := range s.watchers {
		w.note(id)
	}
	if m := s.byID[id]; m != nil {
		s.drive(m)
	}
}

func (s *Sandbox) members() []*member {
	if s.Cluster == nil {
		return nil
	}
	return s.Cluster.Members
}

func (s *Sandbox) member(id string) *member {
	for _, member := range s.members() {
		if member.ID == id {
			return member
		}
	}
	return nil
}
