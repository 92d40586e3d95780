package stacktest

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Output is what a command printed.
type Output struct {
	t    testing.TB
	Text string
}

// Has fails the test unless the output holds each of the texts.
func (o Output) Has(texts ...string) Output {
	o.t.Helper()
	for _, text := range texts {
		if !strings.Contains(o.Text, text) {
			o.t.Errorf("the output lacks %q:\n%s", text, o.Text)
		}
	}
	return o
}

// Lacks fails the test if the output holds any of the texts.
func (o Output) Lacks(texts ...string) Output {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.Text, text) {
			o.t.Errorf("the output holds %q:\n%s", text, o.Text)
		}
	}
	return o
}

// ExpectNoSecrets fails the test if a secret, as it is or in base64, is in the given transcript or in any file of the
// project, its state, its history or its Pulumi home.
func (s *Stack) ExpectNoSecrets(transcript string, secrets ...string) {
	s.t.Helper()
	var forms []string
	for _, secret := range secrets {
		forms = append(forms, secret)
		// Inside a longer text, a secret's base64 depends on where it starts. The two ends depend on its neighbours.
		for offset := range 3 {
			encoded := base64.RawStdEncoding.EncodeToString([]byte(strings.Repeat(" ", offset) + secret))
			forms = append(forms, encoded[4:len(encoded)-2])
		}
	}
	search := func(where, text string) {
		for _, form := range forms {
			if strings.Contains(text, form) {
				s.t.Errorf("%s holds the secret %q", where, form)
			}
		}
	}
	search("the output", transcript)
	s.must(filepath.WalkDir(filepath.Dir(s.Dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(path)
		search(path, string(text))
		return err
	}))
}
