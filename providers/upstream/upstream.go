// Package upstream fetches the manifests of other projects, each pinned by a checksum, and keeps them in the user's cache.
//
// They come from the source archive of a release. The checksum is of the files, so any copy of that release will do.
package upstream

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/metrostate-io/metrostate/providers/secrets"
)

const (
	maxSize         = 64 << 20
	downloadTimeout = 5 * time.Minute
)

// A Bundle is some files of one release of a project.
type Bundle struct {
	// Repository is the project's URL on GitHub, Module its Go module, and Version its tag.
	Repository, Module, Version string
	// Patterns choose the files under Dir.
	Dir      string
	Patterns []string
	// Digest is what `sha256sum FILES | sha256sum` prints in Dir, with the files in byte order.
	Digest string
}

// Files are texts by their slash-separated path.
type Files map[string][]byte

// Load returns the verified files, from the cache or else from the source. That is the URL or path of a zip
// file of the release, or a folder with the release checked out. Empty means the project's own archive.
func (b Bundle) Load(ctx context.Context, source string) (Files, error) {
	cache, err := b.cacheDir()
	if err != nil {
		return nil, err
	}
	if files, err := read(os.DirFS(cache), b.Patterns); err == nil && files.digest() == b.Digest {
		return files, nil
	}
	files, err := b.fetch(ctx, cmp.Or(strings.TrimSpace(source), b.Repository+"/archive/refs/tags/"+b.Version+".zip"))
	if err != nil {
		return nil, fmt.Errorf("getting %s %s: %w; the arg source can name a mirror or a local copy", b.Module, b.Version, err)
	}
	return files, files.store(cache)
}

func (b Bundle) cacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "metrostate", path.Base(b.Module)+"-"+b.Version), err
}

func (b Bundle) fetch(ctx context.Context, source string) (Files, error) {
	root, err := b.open(ctx, source)
	if err != nil {
		return nil, err
	}
	if root, err = fs.Sub(root, b.Dir); err != nil {
		return nil, err
	}
	files, err := read(root, b.Patterns)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, fmt.Errorf("the source has no %s of that release", b.Dir)
	case files.digest() != b.Digest:
		return nil, fmt.Errorf("the files in %s have the checksum %s, and those of the release have %s", b.Dir, files.digest(), b.Digest)
	}
	return files, nil
}

// open returns the release's top folder.
func (b Bundle) open(ctx context.Context, source string) (fs.FS, error) {
	var archive io.ReadCloser
	var err error
	if strings.Contains(source, "://") {
		ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
		defer cancel()
		archive, err = download(ctx, source)
	} else if source, err = secrets.ExpandHome(source); err == nil {
		if info, err := os.Stat(source); err == nil && info.IsDir() {
			return os.DirFS(source), nil
		}
		archive, err = os.Open(source)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	data, err := readUpTo(archive, maxSize)
	if err != nil {
		return nil, err
	}
	root, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for _, file := range root.File {
		if top, _, found := strings.Cut(file.Name, "/"+b.Dir+"/"); found && strings.Contains(path.Base(top), strings.TrimPrefix(b.Version, "v")) {
			return fs.Sub(root, top)
		}
	}
	return root, nil
}

// download names only the host in its errors, as the rest of a mirror's URL may hold a credential.
func download(ctx context.Context, source string) (io.ReadCloser, error) {
	address, err := url.Parse(source)
	if err != nil {
		return nil, errors.New("the source is not a valid URL")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address.Host, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("%s answered %s", address.Host, response.Status)
	}
	return response.Body, nil
}

func readUpTo(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxSize>>20)
	}
	return data, err
}

// read undoes the line ends of a checkout on Windows.
func read(root fs.FS, patterns []string) (Files, error) {
	files, room := Files{}, maxSize
	for _, pattern := range patterns {
		names, err := fs.Glob(root, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, err := root.Open(name)
			if err != nil {
				return nil, err
			}
			text, err := readUpTo(file, room)
			if err := errors.Join(err, file.Close()); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			files[name], room = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), room-len(text)
		}
	}
	return files, nil
}

func (f Files) digest() string {
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(f)) {
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(f[name]), name)
	}
	return fmt.Sprintf("%x", sha256.Sum256(list))
}

// store makes a folder hold these files and no others. One that already does is left alone, as another run may be reading it.
func (f Files) store(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	present := Files{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			present[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	})
	if err == nil && maps.EqualFunc(present, f, bytes.Equal) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for name, text := range f {
		target := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o700), os.WriteFile(target, text, 0o600)); err != nil {
			return err
		}
	}
	return nil
}
