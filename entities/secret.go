package entities

import "strings"

// A Secret is a confidential value, or a reference to one: ${env:NAME} or ${file:PATH}.
// A reference is resolved at each use, so its value can be rotated without an update.
type Secret string

// Reference splits a reference into its source ("env" or "file") and name. ok is false for a plain value.
func (s Secret) Reference() (source, name string, ok bool) {
	for _, source := range []string{"env", "file"} {
		if rest, found := strings.CutPrefix(strings.TrimSpace(string(s)), "${"+source+":"); found {
			if name, closed := strings.CutSuffix(rest, "}"); closed {
				return source, strings.TrimSpace(name), true
			}
		}
	}
	return "", "", false
}

// String shows a reference and hides a value, so that formatting a Secret leaks nothing.
func (s Secret) String() string {
	if _, _, ok := s.Reference(); ok || s == "" {
		return string(s)
	}
	return "[secret]"
}

// GoString hides the value from the %#v verb.
func (s Secret) GoString() string { return s.String() }
