package secrets_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metrostate-io/metrostate/entities"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

func TestSecretsAsPeopleSaveThem(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("TOKEN", "\ufefftoken\r\n")
	for name, text := range map[string]string{"token": "token\n", "utf16": "\xff\xfet\x00o\x00k\x00e\x00n\x00\r\x00\n\x00", "empty": "\ufeff\r\n"} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, secret := range []entities.Secret{"token\n", "${env:TOKEN}", " ${env: TOKEN }\n", "${file:~/token}", "${file:~/utf16}"} {
		if got, err := secrets.Resolve(secret); got != "token" || err != nil {
			t.Errorf("%q gives %q, %v", string(secret), got, err)
		}
	}
	for secret, want := range map[entities.Secret]string{
		"${env:SECRETS_UNSET}": "${env:SECRETS_UNSET} is empty or not set",
		"${file:~/empty}":      "${file:~/empty} is empty",
		"${file:~/absent}":     filepath.Join(home, "absent"),
	} {
		if _, err := secrets.Resolve(secret); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %q", secret, err, want)
		}
	}
}
