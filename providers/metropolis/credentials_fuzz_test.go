package metropolis_test

import (
	"bytes"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/providers/metropolis"
)

func FuzzCredentials(f *testing.F) {
	p := newPKI()
	key, certificate, ca := p.files()
	f.Add(key, certificate, ca)
	f.Add(toPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(p.ownerKey))), bytes.ReplaceAll(certificate, []byte("\n"), []byte(" \r\n")), []byte{})
	f.Add(bytes.ReplaceAll(key, []byte("\n"), []byte(" ")), key, key)
	f.Fuzz(func(t *testing.T, key, certificate, ca []byte) {
		credentials, err := metropolis.ParseCredentials(key, certificate, ca)
		if err == nil {
			if given := len(bytes.TrimSpace(ca)) > 0; given != (credentials.CA() != nil) {
				t.Errorf("given a CA: %t, and got %v", given, credentials)
			}
			return
		}
		for _, line := range strings.Fields(string(key)) {
			if len(line) >= 40 && !strings.Contains(line, "-") && strings.Contains(err.Error(), line) {
				t.Errorf("the error quotes the key: %v", err)
			}
		}
	})
}
