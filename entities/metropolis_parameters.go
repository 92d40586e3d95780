package entities

import "fmt"

// NodeParameters tell a Metropolis machine, at its first boot, to found a cluster or to join one.
type NodeParameters struct {
	// UserData is the binary NodeParameters message in base64. A machine reads it as it is from the Google Cloud metadata
	// key metropolis-node-params, or decoded from metropolis/parameters.pb on its EFI partition or QEMU's fw_cfg.
	UserData string `json:"userData" secret:"true"`
}

func (NodeParameters) EntityMeta() Meta { return Meta{"metropolis.parameters", "#ff7043"} }

// TPMMode says whether nodes seal their keys with a TPM.
type TPMMode string

// Values lists the modes in the order of their numbers on the wire, from 1.
func (TPMMode) Values() []TPMMode { return []TPMMode{"required", "best-effort", "disabled"} }

// StoragePolicy says how nodes must protect their disks.
type StoragePolicy string

// Values lists the policies in the order of their numbers on the wire, from 1.
func (StoragePolicy) Values() []StoragePolicy {
	return []StoragePolicy{"permissive", "needs-encryption", "needs-encryption-and-authentication", "needs-insecure"}
}

const maxClusterDomain = 80

// ParseClusterDomain returns a cluster's domain as Metropolis takes it: in lower case, with no final dot.
func ParseClusterDomain(text string) (string, error) {
	domain, err := ParseHostname(text)
	if err != nil || !IsMetropolisDomain(domain) || len(domain) > maxClusterDomain {
		return "", fmt.Errorf("%.100q must be a domain name of at most %d characters, such as cluster.example.com", text, maxClusterDomain)
	}
	return domain, nil
}
