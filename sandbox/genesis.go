package sandbox

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

func defaultConfiguration() *commonpb.ClusterConfiguration {
	return &commonpb.ClusterConfiguration{
		ClusterDomain:         "cluster.internal",
		TpmMode:               commonpb.ClusterConfiguration_TPM_MODE_REQUIRED,
		StorageSecurityPolicy: commonpb.ClusterConfiguration_STORAGE_SECURITY_POLICY_NEEDS_ENCRYPTION_AND_AUTHENTICATION,
	}
}

// create replaces the world with a new one.
func (s *Sandbox) create(layout []Machine) error {
	for _, m := range s.Machines {
		s.goDown(m, off)
	}
	s.world = world{Images: s.Images}
	s.byID, s.byAddress = map[string]*machine{}, map[string]*machine{}
	s.faults, s.safety = faults{}, Safety{}
	s.clock.events, s.electing, s.tending = nil, false, false
	s.beginTerm(nil)
	if s.options.Empty {
		return nil
	}
	configuration, ownerKey := defaultConfiguration(), s.newKey()
	configuration.StorageSecurityPolicy = cmp.Or(s.options.Storage, configuration.StorageSecurityPolicy)
	if err := s.found(publicKey(ownerKey), configuration); err != nil {
		return err
	}
	s.Cluster.OwnerKey = ownerKey
	ids, err := s.addMachines(layout, nil)
	for i, id := range ids {
		if !layout[i].isUp() {
			s.Pending = append(s.Pending, id)
		}
	}
	return err
}

// found makes a cluster that has no nodes yet.
func (s *Sandbox) found(owner ed25519.PublicKey, configuration *commonpb.ClusterConfiguration) error {
	c := &cluster{
		CAKey: s.newKey(), Owner: owner, Ticket: append([]byte{0x0a, 0x20}, s.randomBytes(32)...),
		Domain: configuration.ClusterDomain, TPMMode: configuration.TpmMode, Storage: configuration.StorageSecurityPolicy,
		SyncLabels: syncRules(configuration), Records: map[string]*record{},
	}
	switch {
	case len(owner) != ed25519.PublicKeySize:
		return fmt.Errorf("the owner's public key has %d bytes, not %d", len(owner), ed25519.PublicKeySize)
	case c.TPMMode == 0 || c.TPMMode.Descriptor().Values().ByNumber(c.TPMMode.Number()) == nil:
		return errors.New("the cluster configuration has no valid TPM mode")
	case c.Storage == 0 || c.Storage.Descriptor().Values().ByNumber(c.Storage.Number()) == nil:
		return errors.New("the cluster configuration has no valid storage security policy")
	case len(c.Domain) > 80 || !isDomain(c.Domain):
		return fmt.Errorf("%q is no valid cluster domain", c.Domain)
	}
	if err := c.issueCredentials(); err != nil {
		return err
	}
	s.Cluster = c
	return nil
}

// resume carries on where a saved world stopped. It is not a cold start: disks stay unlocked.
func (s *Sandbox) resume(saved world) {
	s.world = saved
	s.byID, s.byAddress = map[string]*machine{}, map[string]*machine{}
	for _, m := range s.Machines {
		s.setKey(m, m.Key)
		s.byAddress[m.Address] = m
		s.logf(m, "root", "Resuming Metropolis %s", m.Slots[m.Slot].Version)
	}
	if s.Cluster == nil {
		return
	}
	s.instantly(func() {
		if leader := s.byID[s.Cluster.Leader]; s.canLead(leader) {
			s.beginTerm(leader)
		}
		for _, m := range s.Machines {
			if m.Stage == booting || m.GoingDownTo != "" {
				s.goDown(m, cmp.Or(m.GoingDownTo, booting))
			}
		}
		s.reconsiderConsensus()
	})
}

// addMachines switches on all of the machines or, on an error, none.
func (s *Sandbox) addMachines(specs []Machine, invited *invitation) (ids []string, err error) {
	if len(s.Machines)+len(specs) > MaxMachines {
		return nil, errTooManyMachines
	}
	chosen := map[string]bool{}
	for _, spec := range specs {
		if err := spec.check(); err != nil {
			return nil, err
		}
		if spec.Key != nil {
			id := nodeID(publicKey(spec.Key))
			if chosen[id] || s.byID[id] != nil || s.record(id) != nil {
				return nil, fmt.Errorf("the key of %s is already in use", id)
			}
			chosen[id] = true
		}
	}
	s.instantly(func() {
		for _, spec := range specs {
			ids = append(ids, s.addMachine(spec, invited).id)
		}
		s.reconsiderConsensus()
	})
	return ids, nil
}

func (s *Sandbox) addMachine(spec Machine, invited *invitation) *machine {
	m := &machine{Address: address(len(s.Machines)), Labels: validLabels(spec.Labels), NoTPM: spec.NoTPM, Invitation: invited}
	m.Reported, m.Slots[0].Version = m.Address, cmp.Or(spec.Version, DefaultVersion)
	if spec.Key == nil {
		spec.Key = s.newKey()
	}
	s.setKey(m, spec.Key)
	s.Machines, s.byAddress[m.Address] = append(s.Machines, m), m
	s.startKernel(m)
	if spec.isUp() {
		s.register(m)
		s.commit(m)
		s.record(m.id).Roles, m.Services = spec.Roles, spec.Roles
	}
	if spec.Roles.ConsensusMember {
		s.Cluster.Members = append(s.Cluster.Members, &member{ID: m.id})
	}
	return m
}

// AddMachines switches on more machines, with valid boot parameters, and returns their node ids.
// If there is a leader they have registered when it returns.
func (s *Sandbox) AddMachines(machines ...Machine) (ids []string, err error) {
	s.change(func() {
		if err = errNoCluster; s.Cluster != nil {
			ids, err = s.addMachines(machines, nil)
		}
	})
	return ids, err
}

// Rebuild replaces the cluster with a new one, laid out as the options say, behind the same addresses and ports.
// It has a new CA, new credentials in ConfigDir, new node ids (but for chosen keys) and an empty Kubernetes.
// DNS records, images and hooks stay. Read [Sandbox.Env] again afterwards.
func (s *Sandbox) Rebuild(ctx context.Context) error {
	layout, err := s.options.layout()
	if err != nil {
		return err
	}
	if err := s.stopAPIServer(); err != nil {
		return err
	}
	if err := s.try(func() error { return s.create(layout) }); err != nil {
		return err
	}
	if s.options.Kubernetes {
		if err := os.RemoveAll(s.path(kubernetesFolder)); err != nil {
			return err
		}
		if err := s.startAPIServer(ctx); err != nil {
			return err
		}
	}
	return s.publish()
}
