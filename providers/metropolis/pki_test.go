package metropolis_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/metropolis"
)

// Every client and resolver of every test must have left nothing running.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// pki is a cluster's CA and owner, for certificates that a sandbox would not issue.
type pki struct {
	caKey, ownerKey ed25519.PrivateKey
	ca, owner       *x509.Certificate
}

func newKey() ed25519.PrivateKey {
	_, key, _ := ed25519.GenerateKey(rand.Reader)
	return key
}

func newPKI() *pki {
	p := &pki{caKey: newKey(), ownerKey: newKey()}
	p.ca = &x509.Certificate{Subject: pkix.Name{CommonName: "Metropolis Cluster CA"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	p.ca = p.sign(p.ca, p.caKey.Public())
	p.owner = p.sign(&x509.Certificate{Subject: pkix.Name{CommonName: "owner"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}, p.ownerKey.Public())
	return p
}

func (p *pki) sign(template *x509.Certificate, key crypto.PublicKey) *x509.Certificate {
	template.NotAfter = time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, p.ca, key, p.caKey))))
}

func nodeTemplate(key ed25519.PrivateKey) *x509.Certificate {
	id := entities.NodeID(key.Public().(ed25519.PublicKey))
	return &x509.Certificate{Subject: pkix.Name{CommonName: id}, DNSNames: []string{id}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
}

func toPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func (p *pki) files() (key, certificate, ca []byte) {
	return toPEM("METROPOLIS INITIAL OWNER PRIVATE KEY", p.ownerKey), toPEM("CERTIFICATE", p.owner.Raw), toPEM("CERTIFICATE", p.ca.Raw)
}

func (p *pki) credentials() *metropolis.Credentials {
	return must(metropolis.ParseCredentials(p.files()))
}
