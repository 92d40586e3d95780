package metropolis_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/metrostate-io/metrostate/providers/metropolis"
)

func TestCredentialsAsPeopleSaveThem(t *testing.T) {
	p := newPKI()
	want := fmt.Sprintf("sha256:%x", sha256.Sum256(p.ca.Raw))
	home := t.TempDir()
	t.Setenv("HOME", home)
	metroctlKey, certificate, ca := p.files()
	for name, save := range map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"no final newline": strings.TrimSpace,
		"indented":         func(s string) string { return "\n  " + strings.ReplaceAll(s, "\n", " \t\n  ") },
		"comment first":    func(s string) string { return "production\n" + s },
		"UTF-16": func(s string) string {
			var text []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				text = append(text, byte(unit), byte(unit>>8))
			}
			return string(text)
		},
	} {
		for _, key := range [][]byte{metroctlKey, toPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(p.ownerKey)))} {
			for file, text := range map[string][]byte{"owner-key.pem": key, "owner.pem": certificate, "ca.pem": ca} {
				check(t, os.WriteFile(filepath.Join(home, file), []byte(save(string(text))), 0o600))
			}
			if got, err := metropolis.LoadCredentials(" ~/ "); err != nil || got.CAFingerprint() != want {
				t.Errorf("%s: got %v, %v; want %s", name, got, err, want)
			}
		}
	}
}

func TestMissingCredentialFilesAreNamed(t *testing.T) {
	dir := t.TempDir()
	key, certificate, _ := newPKI().files()
	_, err := metropolis.LoadCredentials(dir)
	wantError(t, err, dir, "owner-key.pem")

	check(t, os.WriteFile(filepath.Join(dir, "owner-key.pem"), key, 0o600))
	_, err = metropolis.LoadCredentials(dir)
	wantError(t, err, "owner.pem", "takeownership")

	check(t, os.WriteFile(filepath.Join(dir, "owner.pem"), certificate, 0o600))
	if credentials := must(metropolis.LoadCredentials(dir)); credentials.CA() != nil || credentials.CAFingerprint() != "" {
		t.Errorf("got a CA without ca.pem: %v", credentials)
	}
}

func TestCredentialsThatDoNotBelongTogether(t *testing.T) {
	p, other := newPKI(), newPKI()
	key, certificate, ca := p.files()
	otherKey, _, otherCA := other.files()
	ecKey := must(x509.MarshalPKCS8PrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	rewrapped := other.sign(&x509.Certificate{IsCA: true, BasicConstraintsValid: true}, p.caKey.Public())
	const metroctl = "METROPOLIS INITIAL OWNER PRIVATE KEY"
	for _, c := range []struct {
		want                 string
		key, certificate, ca []byte
	}{
		{"issued for another key", otherKey, certificate, ca},
		{"did not sign the owner certificate", key, certificate, otherCA},
		{"not a self-signed CA", key, certificate, toPEM("CERTIFICATE", rewrapped.Raw)},
		{"owner certificate: this is a CA's", key, ca, certificate},
		{"owner key: expected the PEM type", certificate, key, ca},
		{"owner certificate: expected the PEM type", key, key, ca},
		{"owner key: no complete PEM block", key[:len(key)-20], certificate, ca},
		{"owner key: not an Ed25519 key", toPEM("PRIVATE KEY", ecKey), certificate, ca},
		{"32 bytes instead of 64", toPEM(metroctl, p.ownerKey[:32]), certificate, ca},
		{"halves do not match", toPEM(metroctl, append(other.ownerKey.Seed(), p.ownerKey[32:]...)), certificate, ca},
		{"CA certificate: no complete PEM block", key, certificate, []byte("~/ca.pem")},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := metropolis.ParseCredentials(c.key, c.certificate, c.ca)
			wantError(t, err, c.want)
			if strings.Contains(err.Error(), string(bytes.Split(key, []byte("\n"))[1][:20])) {
				t.Errorf("the error quotes the key: %v", err)
			}
		})
	}
}

func TestCredentialsNeverPrintTheirKey(t *testing.T) {
	p := newPKI()
	credentials := p.credentials()
	printed := string(must(json.Marshal(metropolis.Config{Credentials: credentials})))
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x", "%d"} {
		printed += fmt.Sprintf(verb+verb+verb, credentials, *credentials, struct{ hidden metropolis.Credentials }{*credentials})
	}
	seed := p.ownerKey.Seed()[:12]
	goSyntax := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%#v", seed), "[]byte{"), "}")
	for _, form := range []string{string(seed), fmt.Sprintf("%x", seed), strings.Trim(fmt.Sprintf("%d", seed), "[]"), goSyntax, base64.StdEncoding.EncodeToString(seed)} {
		if strings.Contains(printed, form) {
			t.Errorf("the key is printed as %q", form)
		}
	}
}

func TestVerifyNode(t *testing.T) {
	p, key := newPKI(), newKey()
	id := nodeTemplate(key).Subject.CommonName
	issue := func(change func(*x509.Certificate)) []*x509.Certificate {
		template := nodeTemplate(key)
		change(template)
		return []*x509.Certificate{p.sign(template, key.Public())}
	}
	good := issue(func(c *x509.Certificate) { c.NotBefore = time.Now().Add(time.Hour) })
	for _, wantID := range []string{"", id} {
		if got, err := p.credentials().VerifyNode(good, wantID); err != nil || got != id {
			t.Errorf("got %q, %v; want %s", got, err, id)
		}
	}
	ecKey := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	for _, c := range []struct {
		name, want string
		presented  []*x509.Certificate
	}{
		{"none", "0 certificates", nil},
		{"a chain", "2 certificates", append(good, p.ca)},
		{"another CA", "different cluster", []*x509.Certificate{newPKI().sign(nodeTemplate(key), key.Public())}},
		{"a CA", "a CA's certificate", issue(func(c *x509.Certificate) { c.IsCA, c.BasicConstraintsValid = true, true })},
		{"ECDSA", "not Ed25519", []*x509.Certificate{p.sign(nodeTemplate(key), ecKey.Public())}},
		{"the owner", "not for servers", []*x509.Certificate{p.owner}},
		{"another name", "does not name", issue(func(c *x509.Certificate) { c.Subject.CommonName = "owner" })},
		{"no SAN", "does not name", issue(func(c *x509.Certificate) { c.DNSNames = nil })},
		{"another node", id + " answered instead of metropolis-wanted", good},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := p.credentials().VerifyNode(c.presented, "metropolis-wanted")
			wantError(t, err, c.want)
		})
	}
}
