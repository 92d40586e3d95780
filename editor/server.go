// Package editor serves the visual editor: a web app, and the API by which it edits and deploys one project.
//
// The server keeps no draft. The browser sends a file's text with each edit and gets the new text back, so the file on
// disk changes only when it is saved. What the server does keep is the running operation, which outlives any page.
package editor

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"time"

	"github.com/metrostate-io/metrostate/graph/edit"
	"github.com/metrostate-io/metrostate/providers/secrets"
)

//go:embed bundle
var bundle embed.FS

// ErrNoApp says that the program was built without the web app.
var ErrNoApp = errors.New("this metrostate was built without the editor's web app; build it with `make build`, which needs Node.js and npm, or use a release archive")

// App returns the web app that was embedded in the program, or [ErrNoApp].
func App() (fs.FS, error) {
	if _, err := fs.Stat(bundle, "bundle/app/index.html"); err != nil {
		return nil, ErrNoApp
	}
	return fs.Sub(bundle, "bundle/app")
}

// A Server is an editor that is listening.
type Server struct {
	listener   net.Listener
	guard      *guard
	project    *project
	operations *operations
	fleets     *fleets
}

// Listen opens the Pulumi project that holds dir, and listens on a port of loopback. Port 0 is any free one.
func Listen(dir string, port int) (*Server, error) {
	p, err := openProject(dir)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, err
	}
	return &Server{listener, newGuard(listener.Addr().(*net.TCPAddr).Port), p, &operations{project: p}, &fleets{project: p}}, nil
}

// URL is the editor's address with its token. Whoever has it can edit and deploy the project.
func (s *Server) URL() string {
	return fmt.Sprintf("http://%s/#token=%s", s.listener.Addr(), s.guard.token)
}

// LaunchURL is like URL and works once. It is for a browser's command line, which other users of the machine can read.
func (s *Server) LaunchURL() string {
	return fmt.Sprintf("http://%s/#ticket=%s", s.listener.Addr(), s.guard.ticket)
}

// Serve serves the app until the context ends. It then cancels the running operation, and waits for that to stop.
func (s *Server) Serve(ctx context.Context, app fs.FS) error {
	defer s.project.close()
	defer s.fleets.close()
	defer s.operations.close()
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(app))
	mux.HandleFunc("POST /token", s.guard.redeem)
	mux.Handle("POST /api/", s.guard.authorize(http.StripPrefix("/api", s.api())))
	server := &http.Server{
		Handler: s.guard.protect(mux), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		_, _ = s.operations.cancel(ctx, nothing{})
		return server.Shutdown(context.WithoutCancel(ctx)) // It waits for the commands that requests have started.
	}
}

func (s *Server) api() http.Handler {
	p, mux := s.project, http.NewServeMux()
	for path, handler := range map[string]http.Handler{
		"/project":          endpoint(p.describe),
		"/catalogue":        endpoint(p.catalogue),
		"/open":             endpoint(p.open),
		"/save":             endpoint(p.save),
		"/edit":             endpoint(p.edit),
		"/paste":            endpoint(p.paste),
		"/copy":             endpoint(p.copy),
		"/composite":        endpoint(p.makeComposite),
		"/stacks":           endpoint(p.stacks),
		"/stacks/create":    endpoint(p.createStack),
		"/secret":           endpoint(p.setSecret),
		"/history":          endpoint(p.history),
		"/deployed":         endpoint(p.deployed),
		"/operation/start":  endpoint(s.operations.start),
		"/operation/cancel": endpoint(s.operations.cancel),
		"/fleet/units":      endpoint(s.fleets.units),
		"/fleet":            endpoint(s.fleets.read),
		"/pulse":            endpoint(s.pulse),
	} {
		mux.Handle(path, handler)
	}
	return mux
}

// nothing is a request or an answer with no fields.
type nothing struct{}

// maxRequest leaves room for the largest file, escaped, and as much again to paste into it.
const maxRequest = 4 * secrets.MaxFileSize

// endpoint serves a function as JSON. An error is sent as plain text, for the user to read.
func endpoint[Request, Answer any](serve func(context.Context, Request) (Answer, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
			http.Error(w, "the request cannot be read: "+err.Error(), http.StatusBadRequest)
			return
		}
		switch answer, err := serve(r.Context(), request); {
		case errors.Is(err, edit.ErrStale):
			http.Error(w, err.Error(), http.StatusConflict)
		case errors.Is(err, errNotEditable):
			http.Error(w, err.Error(), http.StatusForbidden)
		case err != nil:
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer) // It fails when the page has gone.
		}
	})
}
