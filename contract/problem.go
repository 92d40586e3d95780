package contract

import (
	"fmt"
	"strings"

	"github.com/texttheater/golang-levenshtein/levenshtein"
)

// A Problem is one thing wrong with the settings of a unit.
type Problem struct {
	// Path leads to the value at fault: an arg, secret or input, then keys and list indexes inside it.
	Path    []string
	Message string
}

func (p Problem) Error() string {
	if len(p.Path) == 0 {
		return p.Message
	}
	return strings.Join(p.Path, ".") + ": " + p.Message
}

// maxProblems ends a check, so that the answer to hopeless settings is quick. It is more than any caller shows.
const maxProblems = 250

// Suggest words the help for a name that is not valid: the nearest valid one or, if none is near, all of them.
func Suggest(name string, valid []string) string {
	if len(valid) == 0 {
		return "there are none"
	}
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range valid {
		if len(name) > 2*len(candidate)+2 {
			continue
		}
		distance := levenshtein.DistanceForStrings([]rune(strings.ToLower(name)), []rune(strings.ToLower(candidate)), levenshtein.DefaultOptionsWithSub)
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	const mostShown = 40
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(valid) > mostShown:
		return "the choices include " + strings.Join(valid[:mostShown], ", ")
	}
	return "the choices are " + strings.Join(valid, ", ")
}

// A UnitError is a failure of one unit. It keeps that unit's name as it passes through the units downstream.
type UnitError struct {
	// Unit is the instance's name, and Type its unit id.
	Unit, Type string
	Err        error
}

func (e *UnitError) Error() string { return fmt.Sprintf("unit %q (%s): %v", e.Unit, e.Type, e.Err) }
func (e *UnitError) Unwrap() error { return e.Err }

// Missing marks why an output has no value. The run fails for it only if that output is used.
func Missing(reason error) error { return missingError{reason} }

type missingError struct{ error }
