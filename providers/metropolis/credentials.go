package metropolis

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"github.com/metrostate-io/metrostate/providers/secrets"
)

const (
	keyFile         = "owner-key.pem"
	certificateFile = "owner.pem"
	caFile          = "ca.pem"

	pemMetroctlKey = "METROPOLIS INITIAL OWNER PRIVATE KEY"
	pemPKCS8Key    = "PRIVATE KEY"
	pemCertificate = "CERTIFICATE"

	byteOrderMark = "\ufeff"
)

// Credentials are the owner's key and certificate, and the cluster's CA if it
// is known. They are immutable, belong together, and never print their key.
type Credentials struct {
	// A function, because fmt reads unexported fields but cannot see into a closure.
	key         func() ed25519.PrivateKey
	certificate *x509.Certificate
	ca          *x509.Certificate
}

// LoadCredentials reads a metroctl configuration directory. An empty dir means
// metroctl's default, and a leading ~ the home directory. ca.pem may be missing.
func LoadCredentials(dir string) (*Credentials, error) {
	dir, err := secrets.ExpandHome(cmp.Or(strings.TrimSpace(dir), filepath.Join(xdg.ConfigHome, "metroctl")))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range []string{keyFile, certificateFile, caFile} {
		files[name], err = secrets.ReadText(filepath.Join(dir, name))
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && name == keyFile:
			return nil, fmt.Errorf("no Metropolis credentials in %s (name the directory that metroctl uses for this cluster): %w", dir, err)
		case missing && name == certificateFile:
			return nil, fmt.Errorf("%s has an owner key but no certificate (`metroctl cluster takeownership` obtains it): %w", dir, err)
		case err != nil && !missing:
			return nil, fmt.Errorf("reading Metropolis credentials: %w", err)
		}
	}
	credentials, err := ParseCredentials(files[keyFile], files[certificateFile], files[caFile])
	if err != nil {
		return nil, fmt.Errorf("credentials in %s: %w", dir, err)
	}
	return credentials, nil
}

// ParseCredentials reads PEM: the owner key in metroctl's format or as PKCS#8,
// the owner certificate and the cluster's CA. If ca is empty, a connection
// fetches it, and trusts it only if it signed the owner certificate.
func ParseCredentials(key, certificate, ca []byte) (*Credentials, error) {
	private, err := parseKey(key)
	if err != nil {
		return nil, fmt.Errorf("owner key: %w", err)
	}
	owner, err := parseCertificate(certificate)
	if err != nil {
		return nil, fmt.Errorf("owner certificate: %w", err)
	}
	if owner.IsCA {
		return nil, errors.New("owner certificate: this is a CA's certificate")
	}
	if !private.Public().(ed25519.PublicKey).Equal(owner.PublicKey) {
		return nil, errors.New("the owner certificate was issued for another key than the owner key")
	}
	credentials := &Credentials{key: func() ed25519.PrivateKey { return private }, certificate: owner}
	if len(bytes.TrimSpace(ca)) == 0 {
		return credentials, nil
	}
	authority, err := parseCertificate(ca)
	if err != nil {
		return nil, fmt.Errorf("CA certificate: %w", err)
	}
	return credentials.withCA(authority)
}

func (c *Credentials) withCA(ca *x509.Certificate) (*Credentials, error) {
	// The CA's own signature matters too: anyone can wrap its public key in another certificate.
	if ca.CheckSignatureFrom(ca) != nil {
		return nil, errors.New("CA certificate: this is not a self-signed CA")
	}
	if c.certificate.CheckSignatureFrom(ca) != nil {
		return nil, fmt.Errorf("%w: the CA %s did not sign the owner certificate", ErrDifferentCluster, fingerprint(ca))
	}
	return &Credentials{key: c.key, certificate: c.certificate, ca: ca}, nil
}

// CA returns the cluster's CA, or nil if it has yet to be fetched.
func (c *Credentials) CA() *x509.Certificate { return c.ca }

// CAFingerprint identifies the cluster, as "sha256:" and the hexadecimal hash
// of its CA's DER. It is empty if the CA has yet to be fetched.
func (c *Credentials) CAFingerprint() string {
	if c.ca == nil {
		return ""
	}
	return fingerprint(c.ca)
}

// String names the cluster and leaves the key out.
func (c *Credentials) String() string {
	return strings.TrimSpace("Metropolis credentials " + c.CAFingerprint())
}

// checkFingerprint passes if nothing is pinned, or there is no CA to compare yet.
func (c *Credentials) checkFingerprint(pinned string) error {
	if pinned == "" || c.ca == nil || pinned == c.CAFingerprint() {
		return nil
	}
	return fmt.Errorf("%w: the credentials are for the CA %s, but %s is expected; if the change is intended, set caFingerprint to the new one",
		ErrDifferentCluster, c.CAFingerprint(), pinned)
}

func fingerprint(certificate *x509.Certificate) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(certificate.Raw))
}

func parseKey(text []byte) (ed25519.PrivateKey, error) {
	block, err := decodePEM(text)
	if err != nil {
		return nil, err
	}
	switch block.Type {
	case pemMetroctlKey:
		if len(block.Bytes) != ed25519.PrivateKeySize {
			return nil, fmt.Errorf("damaged: it has %d bytes instead of %d", len(block.Bytes), ed25519.PrivateKeySize)
		}
		key := ed25519.NewKeyFromSeed(block.Bytes[:ed25519.SeedSize])
		if !key.Equal(ed25519.PrivateKey(block.Bytes)) {
			return nil, errors.New("damaged: its private and public halves do not match")
		}
		return key, nil
	case pemPKCS8Key:
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // its errors can quote the input
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
		return nil, errors.New("not an Ed25519 key")
	}
	return nil, fmt.Errorf("expected the PEM type %s or %s, found %s", pemMetroctlKey, pemPKCS8Key, block.Type)
}

func parseCertificate(text []byte) (*x509.Certificate, error) {
	block, err := decodePEM(text)
	if err != nil {
		return nil, err
	}
	if block.Type != pemCertificate {
		return nil, fmt.Errorf("expected the PEM type %s, found %s", pemCertificate, block.Type)
	}
	return x509.ParseCertificate(block.Bytes)
}

// decodePEM returns the first block, whatever an editor or a paste did to the space around its lines.
func decodePEM(text []byte) (*pem.Block, error) {
	var clean []byte
	for line := range bytes.Lines(bytes.TrimPrefix(text, []byte(byteOrderMark))) {
		clean = append(append(clean, bytes.TrimSpace(line)...), '\n')
	}
	block, _ := pem.Decode(clean)
	if block == nil {
		return nil, errors.New("no complete PEM block (UTF-8 lines from -----BEGIN to -----END)")
	}
	return block, nil
}

// CertificatesPEM returns the contents of metroctl's owner.pem and ca.pem. The CA is empty if it has yet to be fetched.
func (c *Credentials) CertificatesPEM() (owner, ca string) {
	encode := func(certificate *x509.Certificate) string {
		if certificate == nil {
			return ""
		}
		return string(pem.EncodeToMemory(&pem.Block{Type: pemCertificate, Bytes: certificate.Raw}))
	}
	return encode(c.certificate), encode(c.ca)
}
