package sandbox

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/versionpb"
)

// TrialRegistry is a host whose every image is a good one, of the version in its tag, whatever its digest.
const TrialRegistry = "sandbox.invalid"

// A Behaviour is what happens to a node that is given an image.
type Behaviour string

const (
	// Good installs and boots.
	Good Behaviour = ""
	// FailsToInstall makes UpdateNode Unavailable.
	FailsToInstall Behaviour = "fails to install"
	// FallsBack installs, but its boot fails and the node returns on its old slot.
	FallsBack Behaviour = "falls back"
	// NeverRestarts installs, after which the node accepts restarts and does not perform them.
	NeverRestarts Behaviour = "never restarts"
	// BreaksKubernetes boots and is healthy, but runs neither a kubelet nor an API server.
	BreaksKubernetes Behaviour = "breaks Kubernetes"
)

// An Image is an OS image that nodes can be updated to. They find it by digest, and contact no registry.
type Image struct {
	// Digest is "sha256:" and 64 hex digits. Empty means one derived from the other fields.
	Digest string
	// Version is X.Y.Z, X.Y.Z-nostamp or X.Y.Z-[devN.]g<8 hex>[.dirty].
	Version   string
	Behaviour Behaviour `json:",omitempty"`
}

// Reference names the image in metroctl's form.
func (i Image) Reference() string { return "registry.invalid/metropolis/node@" + i.Digest }

// A slot is one of a machine's two OS partitions.
type slot struct {
	Version   string    `json:",omitempty"` // empty if nothing bootable is in it
	Behaviour Behaviour `json:",omitempty"`
}

var (
	digestForm  = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	versionForm = regexp.MustCompile(`^(\d{1,9})\.(\d{1,9})\.(\d{1,9})(?:-nostamp|-(?:dev(\d{1,9})\.)?g([0-9a-f]{8})(\.dirty)?)?$`)
)

// AddImage makes an image available, replacing any with its digest, and returns it with the digest filled in.
func (s *Sandbox) AddImage(image Image) (Image, error) {
	if _, err := parseVersion(image.Version); err != nil {
		return Image{}, err
	}
	if image.Digest == "" {
		image.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image.Version+string(image.Behaviour))))
	}
	if !digestForm.MatchString(image.Digest) {
		return Image{}, fmt.Errorf("the digest %q is not sha256: and 64 hex digits", image.Digest)
	}
	s.change(func() {
		if s.Images == nil {
			s.Images = map[string]Image{}
		}
		s.Images[image.Digest] = image
	})
	return image, nil
}

// SetUpdateBehaviour makes every image behave so on one machine. [Good] ends that, and
// lets a machine that never restarted do so when it is next told to.
func (s *Sandbox) SetUpdateBehaviour(id string, behaviour Behaviour) error {
	return s.withMachine(id, func(m *machine) error {
		if staged := &m.Slots[1-m.Slot]; m.Staged && staged.Behaviour == m.Updates {
			staged.Behaviour = behaviour
		}
		m.Updates = behaviour
		return nil
	})
}

func parseVersion(text string) (*versionpb.Version, error) {
	parts := versionForm.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("the version %q is not X.Y.Z, X.Y.Z-nostamp or X.Y.Z-[devN.]g<8 hex>[.dirty]", text)
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(parts[i], 10, 64) // An absent part is zero.
		return n
	}
	version := &versionpb.Version{Release: &versionpb.Version_Release{Major: number(1), Minor: number(2), Patch: number(3)}}
	if parts[5] != "" {
		version.GitInformation = &versionpb.Version_GitInformation{
			CommitHash: parts[5], CommitsSinceRelease: uint64(number(4)),
			BuildTreeState: versionpb.Version_GitInformation_BUILD_TREE_STATE_CLEAN,
		}
		if parts[6] != "" {
			version.GitInformation.BuildTreeState = versionpb.Version_GitInformation_BUILD_TREE_STATE_DIRTY
		}
	}
	return version, nil
}
