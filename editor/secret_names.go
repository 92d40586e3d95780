package editor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/texttheater/golang-levenshtein/levenshtein"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/graph"
	"github.com/metrostate-io/metrostate/units"
)

// secretNames tells the keys that were probably meant for a secret. Its names are folded.
type secretNames struct {
	secrets []string
	// meant remembers the answers of [secretNames.namesSecret], and starts with the plain args and inputs.
	meant map[string]bool
}

// secretNamesIn knows the built-in units, and those that a file uses.
func secretNamesIn(f *graph.File) secretNames {
	specs := map[*contract.Spec]bool{f.Spec: true}
	for _, unit := range units.Library.Units {
		specs[unit.Spec()] = true
	}
	for _, u := range f.Units {
		specs[u.Spec] = true
	}
	delete(specs, nil)
	names := secretNames{meant: map[string]bool{}}
	for spec := range specs {
		for _, input := range spec.Inputs {
			names.meant[folded(input.Name)] = false
		}
		for _, p := range spec.Settings.Properties {
			if names.meant[folded(p.Name)] = false; p.Secret {
				names.secrets = append(names.secrets, folded(p.Name))
			}
		}
	}
	for _, name := range names.secrets {
		names.meant[name] = true
	}
	return names
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "")

func folded(key string) string { return separators.Replace(strings.ToLower(key)) }

// resembles allows a slip for every three letters of a name, and two at most.
func resembles(key, name string) bool {
	slips := min(len(name)/3, 2)
	return max(len(key)-len(name), len(name)-len(key)) <= slips &&
		levenshtein.DistanceForStrings([]rune(key), []rune(name), levenshtein.DefaultOptionsWithSub) <= slips
}

// namesSection reports whether a key is secrets, however it is spelt.
func namesSection(key string) bool { return resembles(folded(key), "secrets") }

// namesSecret reports whether a key is the name of a unit's secret, however it is spelt.
func (n secretNames) namesSecret(key string) bool {
	key = folded(key)
	if _, known := n.meant[key]; !known {
		n.meant[key] = slices.ContainsFunc(n.secrets, func(name string) bool { return resembles(key, name) })
	}
	return n.meant[key]
}

var usualSecret = regexp.MustCompile(`(secrets?|password|passwd|passphrase|token|key|credentials?)$`)

// suggestSecret also takes the section, and the words that people use for a secret.
func (n secretNames) suggestSecret(key string) bool {
	return n.namesSecret(key) || namesSection(key) || usualSecret.MatchString(folded(key))
}
