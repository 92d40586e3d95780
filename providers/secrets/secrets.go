// Package secrets resolves references to the environment and to files.
package secrets

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/metrostate-io/metrostate/entities"
)

// MaxFileSize is the size of the largest file that is read.
const MaxFileSize = 16 << 20

// ErrTooLarge matches the error for a text past MaxFileSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxFileSize>>20)

// Resolve returns a secret's value, without the white space around it. A reference to something unset,
// missing or empty is an error. The empty Secret resolves to "".
func Resolve(secret entities.Secret) (string, error) {
	source, name, isReference := secret.Reference()
	value := string(secret)
	switch source {
	case "env":
		value = os.Getenv(name)
	case "file":
		text, err := ReadText(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", secret, err)
		}
		value = string(text)
	}
	if value = Trim(value); value == "" && isReference {
		return "", fmt.Errorf("%s is empty or not set", secret)
	}
	return value, nil
}

// Trim removes the white space around a value, and the byte order mark that `$(cat FILE)` leaves in front of it.
func Trim(text string) string { return strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) }

// ReadText reads a text file as UTF-8, whichever byte order mark it was saved with. The path may start with ~.
func ReadText(path string) ([]byte, error) {
	path, err := ExpandHome(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), MaxFileSize+1))
	if len(text) > MaxFileSize {
		return nil, &fs.PathError{Op: "read", Path: path, Err: ErrTooLarge}
	}
	return text, err
}

// ExpandHome replaces a leading ~ with the user's home directory.
func ExpandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, path[1:]), err
}
