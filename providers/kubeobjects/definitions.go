package kubeobjects

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/blang/semver"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/metrostate-io/metrostate/providers/kube"
)

// Where the Gateway API and Helm charts say which release a CRD is from.
const (
	bundleAnnotation  = "gateway.networking.k8s.io/bundle-version"
	channelAnnotation = "gateway.networking.k8s.io/channel"
	versionLabel      = "app.kubernetes.io/version"

	unknownVersion   = "unknown"
	establishTimeout = 2 * time.Minute
)

// A Release is a version of a set of CRDs and, for the Gateway API, a channel.
type Release struct{ Version, Channel string }

func (r Release) String() string {
	if r.Channel == "" {
		return r.Version
	}
	return r.Version + " (" + r.Channel + ")"
}

// Definitions are the CRDs of one release.
type Definitions struct {
	Release Release
	// Manifests hold the YAML of each, by name.
	Manifests map[string][]byte
	// Replace is an installed version that may be overwritten, even by an older one or another channel.
	Replace string
}

type verdict int

const (
	current verdict = iota
	overwrite
	leave
	conflict
)

// judge decides about one installed CRD. Others' objects depend on it, so only an upgrade within a channel is automatic.
func judge(installed, wanted Release, replace string) verdict {
	have, err := semver.ParseTolerant(installed.Version)
	want, _ := semver.ParseTolerant(wanted.Version)
	switch {
	case installed == wanted:
		return current
	case strings.TrimPrefix(installed.Version, "v") == strings.TrimPrefix(replace, "v"):
		return overwrite
	case err != nil:
		return conflict
	// The experimental channel holds all of the standard one.
	case have.GTE(want) && (installed.Channel == wanted.Channel || installed.Channel == "experimental"):
		return leave
	case installed.Channel == wanted.Channel:
		return overwrite
	}
	return conflict
}

type definition struct {
	Metadata metadata
	Status   struct {
		Conditions []struct{ Type, Status string }
	}
}

func (d *definition) release() Release {
	return Release{cmp.Or(d.Metadata.Annotations[bundleAnnotation], d.Metadata.Labels[versionLabel], unknownVersion), d.Metadata.Annotations[channelAnnotation]}
}

func definitionRef(name string) Ref {
	return Ref{APIVersion: "apiextensions.k8s.io/v1", Resource: "customresourcedefinitions", Name: name}
}

// Plan returns the changes that install the CRDs, and notes on those left as they are. No change deletes one.
func (d Definitions) Plan(ctx context.Context, c *kube.Client) (changes []Change, notes []string, err error) {
	names := slices.Sorted(maps.Keys(d.Manifests))
	installed := make([]*definition, len(names))
	var reads errgroup.Group
	for i, name := range names {
		reads.Go(func() (err error) {
			installed[i], err = find[definition](ctx, c, definitionRef(name))
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, nil, err
	}
	for i, name := range names {
		live := installed[i]
		write := func(ctx context.Context) error { return d.write(ctx, c, name, live) }
		if live == nil {
			changes = append(changes, Change{fmt.Sprintf("install the CRD %s %s", name, d.Release), write})
			continue
		}
		switch have := live.release(); judge(have, d.Release, d.Replace) {
		case overwrite:
			changes = append(changes, Change{fmt.Sprintf("change the CRD %s from %s to %s", name, have, d.Release), write})
		case leave:
			notes = append(notes, fmt.Sprintf("the CRD %s stays at %s, which covers %s", name, have, d.Release))
		case conflict:
			advice := "leave this unit out"
			if have.Channel != "" && have.Channel != d.Release.Channel {
				advice = "set channel: " + have.Channel
			}
			return nil, nil, refuse("the cluster has the CRD %s at version %s, and this unit installs %s. Overwriting it can drop fields from other "+
				"people's objects. To keep it, %s; to overwrite it, set replaceVersion: %s", name, have, d.Release, advice, have.Version)
		}
	}
	return changes, notes, nil
}

// write fails if the CRD has changed since it was judged. It returns once the API server serves the kind.
func (d Definitions) write(ctx context.Context, c *kube.Client, name string, live *definition) error {
	var body fields
	var ours definition
	if err := errors.Join(yaml.Unmarshal(d.Manifests[name], &body), yaml.Unmarshal(d.Manifests[name], &ours)); err != nil {
		return fmt.Errorf("the CRD %s: %w", name, err)
	}
	ref := definitionRef(name)
	method, path, meta := http.MethodPost, ref.collection(), metadata{}
	if live != nil {
		method, path, meta = http.MethodPut, ref.path(), live.Metadata
	}
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, meta.Labels)
	maps.Copy(annotations, meta.Annotations)
	maps.Copy(annotations, ours.Metadata.Annotations)
	if annotations[bundleAnnotation] == "" {
		labels[versionLabel] = d.Release.Version
	}
	body["metadata"] = fields{"name": name, "resourceVersion": meta.ResourceVersion, "labels": labels, "annotations": annotations, "finalizers": meta.Finalizers}
	if err := send(ctx, c, method, path, body); err != nil {
		return err
	}
	_, err := await(ctx, establishTimeout, func() (definition, error) {
		now, err := kube.Get[definition](ctx, c, ref.path())
		if err == nil && !slices.Contains(now.Status.Conditions, struct{ Type, Status string }{"Established", "True"}) {
			err = fmt.Errorf("the CRD %s is not established after %s", name, establishTimeout)
		}
		return now, err
	})
	return err
}
