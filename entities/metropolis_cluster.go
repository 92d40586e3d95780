package entities

import (
	"encoding/hex"
	"fmt"
	"strings"
)

// MetropolisCluster is a Metropolis cluster: its identity, how to connect to it, and how to describe it.
type MetropolisCluster struct {
	// ID is the fingerprint of the cluster's CA certificate.
	ID string `json:"id"`
	// Name is the name of the unit that introduced the cluster.
	Name string `json:"name"`
	// Domain is the cluster's own domain.
	Domain string `json:"domain"`
	// Connection says how to reach the cluster.
	Connection MetropolisConnection `json:"connection"`
	// OutOfService lists the ids of nodes that are known to be down.
	OutOfService []string `json:"outOfService"`
	// ExternalIPs, when set, stands in for the addresses that the nodes report.
	ExternalIPs []string `json:"externalIps,omitzero"`
	// InternalIPsPolicy says which reported addresses count as external.
	InternalIPsPolicy InternalIPsPolicy `json:"internalIpsPolicy"`
	// Quirks are passed on to the Kubernetes cluster.
	Quirks Quirks `json:"quirks,omitzero"`
	// Revision stands for the changes that the units upstream have made. It is opaque.
	Revision string `json:"revision"`
}

func (MetropolisCluster) EntityMeta() Meta { return Meta{"metropolis.cluster", "#7e57c2"} }

// MetropolisConnection says how to reach a Metropolis cluster as its owner.
// An empty setting takes its default at each use, on the machine that connects.
type MetropolisConnection struct {
	// Endpoints are addresses of cluster members. METROPOLIS_ENDPOINTS by default.
	Endpoints []string `json:"endpoints,omitzero"`
	// Proxy is a SOCKS5 proxy, as host:port. METROPOLIS_PROXY by default.
	Proxy string `json:"proxy,omitzero"`
	// ConfigDir is metroctl's directory, read when there is no owner key here. METROPOLIS_CONFIG_DIR by default, then metroctl's own default.
	ConfigDir string `json:"configDir,omitzero"`
	// OwnerKey is the owner's private key, in PEM.
	OwnerKey Secret `json:"ownerKey,omitzero"`
	// OwnerCertificate is the owner's certificate, in PEM.
	OwnerCertificate Secret `json:"ownerCertificate,omitzero"`
	// CACertificate is the cluster's CA certificate, in PEM.
	CACertificate Secret `json:"caCertificate,omitzero"`
	// CAFingerprint, when set, is the only CA to accept.
	CAFingerprint string `json:"caFingerprint,omitzero"`
}

// ParseFingerprint returns a certificate's SHA-256 fingerprint as sha256:<hex>. It also takes the forms that
// sha256sum and openssl print.
func ParseFingerprint(text string) (string, error) {
	digits := strings.ToLower(strings.TrimSpace(text))
	digits = strings.TrimPrefix(strings.TrimPrefix(digits, "sha256 fingerprint="), "sha256:")
	digits = strings.ReplaceAll(digits, ":", "")
	if raw, err := hex.DecodeString(digits); err != nil || len(raw) != 32 {
		return "", fmt.Errorf("fingerprint %q must be sha256: and 64 hex digits", text)
	}
	return "sha256:" + digits, nil
}
