package editor

import "context"

// A page asks for news twice a second. A stream for each tab would soon use up the six connections that a browser allows.
type pulseRequest struct {
	Path string `json:"path"`
	// Uses lists the composites of the page's draft.
	Uses     []string `json:"uses"`
	Revision string   `json:"revision"`
}

type pulseAnswer struct {
	// Stamp changes with the files.
	Stamp    string `json:"stamp"`
	Revision string `json:"revision"`
	// Operation is left out if the page has this revision of it.
	Operation *operation `json:"operation,omitzero"`
}

func (s *Server) pulse(_ context.Context, r pulseRequest) (a pulseAnswer, err error) {
	var files []string
	for _, path := range append(r.Uses, r.Path, layoutPath(r.Path)) {
		if found, err := s.project.locate(path); err == nil {
			files = append(files, found)
		}
	}
	a.Stamp = stamp(files...)
	a.Operation, a.Revision = s.operations.since(r.Revision)
	return a, nil
}
