package sandbox

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"time"
)

const ownerName = "owner"

// NewKey makes a key for a [Machine], and says which node id it gives.
func NewKey() (key ed25519.PrivateKey, id string) {
	public, key, _ := ed25519.GenerateKey(nil) // It never fails.
	return key, nodeID(public)
}

func nodeID(key ed25519.PublicKey) string { return "metropolis-" + hex.EncodeToString(key[:16]) }

func publicKey(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

func isKey(key ed25519.PrivateKey) bool { return len(key) == ed25519.PrivateKeySize }

// sign issues a certificate, or the CA's own if there is none yet.
func (c *cluster) sign(name string, key ed25519.PublicKey, template x509.Certificate) ([]byte, error) {
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	template.BasicConstraintsValid = true
	issuer := &template
	if c.CA != nil {
		issuer = c.certificate()
	}
	return x509.CreateCertificate(rand.Reader, &template, issuer, key, c.CAKey)
}

// issueCredentials makes the certificates of the CA and the owner.
func (c *cluster) issueCredentials() (err error) {
	c.CA, err = c.sign("Metropolis Cluster CA", publicKey(c.CAKey), x509.Certificate{
		IsCA:        true,
		KeyUsage:    x509.KeyUsageCertSign | x509.KeyUsageCRLSign | x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageOCSPSigning},
	})
	if err != nil {
		return err
	}
	c.OwnerCert, err = c.sign(ownerName, c.Owner, x509.Certificate{
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return err
}

// certificate is the CA's, or nil if it is damaged.
func (c *cluster) certificate() *x509.Certificate {
	ca, _ := x509.ParseCertificate(c.CA)
	return ca
}

// nodeCertificate is made on first use, so that a large cluster starts quickly.
func (s *Sandbox) nodeCertificate(m *machine) (*tls.Certificate, error) {
	if s.Cluster == nil {
		return nil, errNoCluster
	}
	if m.certificate == nil {
		der, err := s.Cluster.sign(m.id, publicKey(m.Key), x509.Certificate{
			KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
			DNSNames:    []string{m.id},
		})
		if err != nil {
			return nil, err
		}
		m.certificate = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: m.Key}
	}
	return m.certificate, nil
}

// serverTLS presents the dialled node's certificate. Clients are judged per call, not in the handshake.
func (s *Sandbox) serverTLS() *tls.Config {
	return &tls.Config{
		ClientAuth:             tls.RequestClientCert,
		SessionTicketsDisabled: true, // One node must not resume another's session.
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.nodeCertificate(hello.Conn.LocalAddr().(*link).machine)
		},
	}
}

// A caller is who the cluster takes a client for.
type caller int

const (
	stranger caller = iota
	fellowNode
	owner
)

func (c *cluster) identify(chain []*x509.Certificate) caller {
	if len(chain) != 1 || chain[0].IsCA || chain[0].CheckSignatureFrom(c.certificate()) != nil {
		return stranger
	}
	if chain[0].Subject.CommonName == ownerName {
		return owner
	}
	return fellowNode
}

// CA is the cluster's CA certificate, or nil before there is a cluster.
func (s *Sandbox) CA() *x509.Certificate {
	return locked(s, func() *x509.Certificate {
		if s.Cluster == nil {
			return nil
		}
		return s.Cluster.certificate()
	})
}

// OwnerCertificate holds what is in [Sandbox.ConfigDir]. It is empty if the sandbox does not know the owner's key.
func (s *Sandbox) OwnerCertificate() tls.Certificate {
	return locked(s, func() tls.Certificate {
		if s.Cluster == nil || s.Cluster.OwnerKey == nil {
			return tls.Certificate{}
		}
		return tls.Certificate{Certificate: [][]byte{s.Cluster.OwnerCert}, PrivateKey: s.Cluster.OwnerKey}
	})
}

// NodeCertificate is a node's own identity, which may read the cluster but not change it.
func (s *Sandbox) NodeCertificate(id string) (certificate tls.Certificate, err error) {
	err = s.withMachine(id, func(m *machine) error {
		issued, err := s.nodeCertificate(m)
		if err == nil {
			certificate = *issued
		}
		return err
	})
	return certificate, err
}
