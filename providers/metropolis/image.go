package metropolis

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// An Image is an OS image in an OCI registry. The nodes pull it themselves.
type Image struct{ Scheme, Host, Repository, Tag, Digest string }

var imageForm = regexp.MustCompile(`^(?:((?i:https?))://)?((?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:.]+\])(?::\d{1,5})?)` +
	`/([a-z0-9][a-z0-9._/-]*)(?::(\w[\w.-]{0,127}))?@((?i:sha256:[0-9a-f]{64}))$`)

// ParseImage reads a reference in metroctl's form. The error does not quote it, as it might hold a password.
func ParseImage(text string) (Image, error) {
	parts := imageForm.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Image{}, errors.New("an image must be [http[s]://]host[:port]/repository[:tag]@sha256:<64 hex digits>, " +
			"with its digest, its repository in lower case, and no user or password")
	}
	return Image{cmp.Or(strings.ToLower(parts[1]), "https"), strings.ToLower(parts[2]), parts[3], parts[4], strings.ToLower(parts[5])}, nil
}

func (i Image) String() string {
	return fmt.Sprintf("%s://%s/%s@%s", i.Scheme, i.Host, strings.TrimSuffix(i.Repository+":"+i.Tag, ":"), i.Digest)
}

// A Version is an OS version: a release such as 1.2.3, or one build such as 1.2.3-dev4.g0a1b2c3d.
type Version struct {
	text  string
	order [4]int // major, minor, patch, and commits since that release
	build bool
}

var versionForm = regexp.MustCompile(`^(\d{1,9})\.(\d{1,9})\.(\d{1,9})(-nostamp|-(?:dev(\d{1,9})\.)?g[0-9a-f]{8}(?:\.dirty)?)?$`)

// ParseVersion reads a release, or a version as a node reports it.
func ParseVersion(text string) (Version, error) {
	parts := versionForm.FindStringSubmatch(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "v"))
	if parts == nil {
		return Version{}, fmt.Errorf("%.80q must be a release such as 1.2.3, or a version as `metrostate status` shows it, such as 1.2.3-dev4.g0a1b2c3d", text)
	}
	v := Version{text: parts[0], build: parts[4] != ""}
	for i, part := range []string{parts[1], parts[2], parts[3], parts[5]} {
		v.order[i], _ = strconv.Atoi(part) // An absent part is zero.
	}
	return v, nil
}

func (v Version) String() string { return v.text }

// Matches reports whether a node that reports a version runs v. A release matches any build of it, but no later commit.
func (v Version) Matches(reported string) bool {
	running, err := ParseVersion(reported)
	return err == nil && running.order == v.order && (!v.build || running.text == v.text)
}

// Precedes reports whether v is older than a reported version.
func (v Version) Precedes(reported string) bool {
	running, err := ParseVersion(reported)
	return err == nil && slices.Compare(v.order[:], running.order[:]) < 0
}
