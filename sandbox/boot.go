package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

// Boot switches on a machine with binary NodeParameters, from which its labels and roles come, and returns its node id.
// Parameters that a node would reject are an error. With a wrong ticket or CA, a missing TPM, or
// no running member in its directory, the machine runs but does not register.
func (s *Sandbox) Boot(parameters []byte, hardware Machine) (id string, err error) {
	var p apipb.NodeParameters
	if proto.Unmarshal(parameters, &p) != nil {
		return "", errors.New("the boot parameters are not a binary NodeParameters message")
	}
	if hardware.isUp() || hardware.Labels != nil {
		return "", errors.New("a booting machine takes its labels and roles from its parameters")
	}
	if err := hardware.check(); err != nil {
		return "", err
	}
	err = s.try(func() (err error) {
		var invited *invitation
		switch bootstrap, register := p.GetClusterBootstrap(), p.GetClusterRegister(); {
		case bootstrap != nil:
			hardware.Labels, hardware.Roles = labelMap(bootstrap.Labels), Roles{ConsensusMember: true, KubernetesController: true}
			err = s.bootstrap(bootstrap, hardware)
		case register != nil:
			hardware.Labels = labelMap(register.Labels)
			invited, err = readInvitation(register)
		default:
			err = errors.New("the boot parameters neither bootstrap a cluster nor register with one")
		}
		if err != nil {
			return err
		}
		ids, err := s.addMachines([]Machine{hardware}, invited)
		if err == nil {
			id = ids[0]
		}
		return err
	})
	return id, err
}

func (s *Sandbox) bootstrap(p *apipb.NodeParameters_ClusterBootstrap, hardware Machine) error {
	configuration := cmp.Or(p.InitialClusterConfiguration, defaultConfiguration())
	if s.Cluster != nil {
		return errors.New("the sandbox already has a cluster, and these parameters would bootstrap another")
	}
	if hardware.NoTPM && configuration.TpmMode == commonpb.ClusterConfiguration_TPM_MODE_REQUIRED {
		return errors.New("the cluster configuration requires a TPM, and the machine has none")
	}
	return s.found(p.OwnerPublicKey, configuration)
}

func readInvitation(p *apipb.NodeParameters_ClusterRegister) (*invitation, error) {
	invited := &invitation{CA: p.CaCertificate, Ticket: p.RegisterTicket}
	for _, entry := range p.ClusterDirectory.GetNodes() {
		if len(entry.Addresses) == 0 {
			return nil, fmt.Errorf("the directory entry %q has no address", entry.Id)
		}
		for _, address := range entry.Addresses {
			if _, err := netip.ParseAddr(address.Host); err != nil {
				return nil, fmt.Errorf("the directory entry %q has %q, which is no IP address", entry.Id, address.Host)
			}
			invited.Directory = append(invited.Directory, address.Host)
		}
	}
	if slices.Contains([]int{len(invited.CA), len(invited.Ticket), len(invited.Directory)}, 0) {
		return nil, errors.New("parameters to register need a CA certificate, a ticket and a directory")
	}
	return invited, nil
}
