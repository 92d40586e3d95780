// Package quietstart keeps the program from querying the terminal as it starts.
//
// The Pulumi SDK links Bubble Tea v1, whose init asks any terminal but a dumb one for its background colour. That
// swallows what the user has typed ahead, and takes five seconds if the terminal does not answer.
//
// Go initialises packages in the order of their paths, as their imports allow. Importing only os puts this one
// before github.com/muesli/termenv, which makes the query.
package quietstart

import "os"

var term, termIsSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") } // Failing costs only the query.

// End gives TERM back its value, for the programs that this one starts.
func End() error {
	if !termIsSet {
		return os.Unsetenv("TERM")
	}
	return os.Setenv("TERM", term)
}
