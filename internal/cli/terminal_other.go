//go:build !unix

package cli

// inForeground is true, as a console sends Ctrl-C to every process attached to it.
func inForeground() bool { return true }
