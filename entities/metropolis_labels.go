package entities

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// MaxLabels is the most labels that a Metropolis node can carry.
const MaxLabels = 128

var (
	labelName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$`)
	hexSuffix = regexp.MustCompile(`(^|\.)0x[0-9a-f]*$`)
)

const labelNameRule = "1 to 63 letters, digits, '-', '_' and '.', starting and ending with a letter or digit"

// CheckLabels reports every label that Metropolis would refuse.
func CheckLabels(labels map[string]string) error {
	if len(labels) > MaxLabels {
		return fmt.Errorf("a node has at most %d labels, and these are %d", MaxLabels, len(labels))
	}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		name := key
		if prefix, rest, ok := strings.Cut(key, "/"); ok {
			name = rest
			if !IsMetropolisDomain(prefix) {
				problems = append(problems, fmt.Errorf("label %q: the part before the slash must be a domain name in lower case", key))
			}
		}
		if !labelName.MatchString(name) {
			problems = append(problems, fmt.Errorf("label %q: the name must be %s", key, labelNameRule))
		}
		if value := labels[key]; value != "" && !labelName.MatchString(value) {
			problems = append(problems, fmt.Errorf("label %q: the value %q must be empty, or %s", key, value, labelNameRule))
		}
	}
	return errors.Join(problems...)
}

// IsMetropolisDomain reports whether Metropolis takes a text as a domain name, exactly as it is written.
func IsMetropolisDomain(text string) bool {
	name, err := ParseHostname(text)
	return err == nil && name == text && !strings.HasPrefix(name, "*") && !hexSuffix.MatchString(name)
}
