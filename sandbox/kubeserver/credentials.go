package kubeserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

const (
	userHeader = "X-Remote-User"

	servingFile    = "serving.pem"
	authorityFile  = "ca.pem"
	frontProxyFile = "front-proxy.pem"
	tokensFile     = "tokens.csv"
	kubeconfigFile = "kubeconfig"
)

type credentials struct{ token, kubeconfig string }

const kubeconfigFormat = `{
  "apiVersion": "v1",
  "kind": "Config",
  "current-context": "sandbox",
  "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
  "clusters": [{"name": "sandbox", "cluster": {"server": %q, "certificate-authority-data": %q}}],
  "users": [{"name": "admin", "user": {"token": %q}}]
}
`

// issueCredentials writes the files that the programs read, and sets up our transports to match.
func (s *Server) issueCredentials() error {
	servingCert, servingKey, err := selfSigned("kube-apiserver", x509.ExtKeyUsageServerAuth)
	if err != nil {
		return err
	}
	proxyCert, proxyKey, err := selfSigned("front-proxy", x509.ExtKeyUsageClientAuth)
	if err != nil {
		return err
	}
	proxyPair, err := tls.X509KeyPair(proxyCert, proxyKey)
	if err != nil {
		return err
	}
	token := rand.Text()
	s.credentials = &credentials{token, fmt.Sprintf(kubeconfigFormat, s.url, base64.StdEncoding.EncodeToString(servingCert), token)}
	for name, content := range map[string]string{
		servingFile:    string(servingCert) + string(servingKey),
		authorityFile:  string(servingCert),
		frontProxyFile: string(proxyCert),
		tokensFile:     token + ",admin,admin,system:masters\n",
		kubeconfigFile: s.credentials.kubeconfig,
	} {
		if err := os.WriteFile(s.path(name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(servingCert)
	s.admin = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	s.frontProxy = &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{proxyPair}},
		MaxIdleConnsPerHost: 64,
	}
	return nil
}

// selfSigned makes a certificate for 127.0.0.1 and the API's name in a cluster that is its own authority.
func selfSigned(name string, usage x509.ExtKeyUsage) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"kubernetes.default.svc"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{usage},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), nil
}
