package metropolis

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/metrostate-io/metrostate/entities"
)

// VerifyNode checks the certificates that a server presented, and returns its
// node id. If wantID is not empty, any other node is refused with a
// *WrongNodeError. Dates are not checked: Metropolis certificates never expire,
// and a new node must not be refused because of a slow clock.
func (c *Credentials) VerifyNode(presented []*x509.Certificate, wantID string) (string, error) {
	if c.ca == nil {
		return "", errors.New("the cluster's CA is not known yet")
	}
	if len(presented) != 1 {
		return "", fmt.Errorf("the server presented %d certificates, and a node presents one", len(presented))
	}
	certificate := presented[0]
	if certificate.CheckSignatureFrom(c.ca) != nil {
		return "", fmt.Errorf("%w: the CA %s did not sign the server's certificate", ErrDifferentCluster, c.CAFingerprint())
	}
	key, isEd25519 := certificate.PublicKey.(ed25519.PublicKey)
	switch {
	case certificate.IsCA:
		return "", errors.New("the server presented a CA's certificate")
	case !isEd25519:
		return "", errors.New("the server's key is not Ed25519")
	case !slices.Contains(certificate.ExtKeyUsage, x509.ExtKeyUsageServerAuth):
		return "", errors.New("the server's certificate is not for servers")
	}
	id := entities.NodeID(key)
	if certificate.Subject.CommonName != id || !slices.Contains(certificate.DNSNames, id) {
		return "", fmt.Errorf("the server's certificate does not name %s, the id of its key", id)
	}
	if wantID != "" && id != wantID {
		return "", &WrongNodeError{Want: wantID, Got: id}
	}
	return id, nil
}

// tlsConfig presents the owner certificate to the node wantID alone, or to anyNode of the cluster.
func (c *Credentials) tlsConfig(wantID string) *tls.Config {
	// The leaf alone: a client that sends the CA too counts as anonymous.
	owner := &tls.Certificate{Certificate: [][]byte{c.certificate.Raw}, PrivateKey: c.key()}
	return &tls.Config{
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return owner, nil },
		InsecureSkipVerify:   true, // nodes have no host names; VerifyConnection does the checking
		VerifyConnection: func(state tls.ConnectionState) error {
			_, err := c.VerifyNode(state.PeerCertificates, wantID)
			return err
		},
	}
}

const anyNode = ""
