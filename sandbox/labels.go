package sandbox

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metrostate-io/metrostate/providers/metropolis/proto/apipb"
	"github.com/metrostate-io/metrostate/providers/metropolis/proto/commonpb"
)

const maxLabels = 128

var (
	labelWord  = regexp.MustCompile(`^[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$`)
	domainPart = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	number     = regexp.MustCompile(`^([0-9]+|0x[0-9a-f]*)$`)
)

func isDomain(name string) bool {
	parts := strings.Split(name, ".")
	return len(name) <= 253 && !number.MatchString(parts[len(parts)-1]) &&
		!slices.ContainsFunc(parts, func(part string) bool { return !domainPart.MatchString(part) })
}

func isLabel(key, value string) bool {
	if prefix, name, found := strings.Cut(key, "/"); found {
		if !isDomain(prefix) {
			return false
		}
		key = name
	}
	return labelWord.MatchString(key) && (value == "" || labelWord.MatchString(value))
}

// validLabels is what remains of a registering node's labels.
func validLabels(labels map[string]string) map[string]string {
	valid := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if isLabel(key, labels[key]) && len(valid) < maxLabels {
			valid[key] = labels[key]
		}
	}
	return valid
}

func labelMap(labels *commonpb.NodeLabels) map[string]string {
	result := map[string]string{}
	for _, pair := range labels.GetPairs() {
		result[pair.Key] = pair.Value
	}
	return result
}

func checkLabelRequest(request *apipb.UpdateNodeLabelsRequest) error {
	pairs := slices.Clone(request.Upsert)
	for _, key := range request.Delete {
		pairs = append(pairs, &apipb.UpdateNodeLabelsRequest_Pair{Key: key})
	}
	seen := map[string]bool{}
	for _, pair := range pairs {
		if !isLabel(pair.Key, pair.Value) {
			return status.Errorf(codes.InvalidArgument, "the label %q has an invalid key or value", pair.Key)
		}
		if seen[pair.Key] {
			return status.Errorf(codes.InvalidArgument, "the label %q is named twice", pair.Key)
		}
		seen[pair.Key] = true
	}
	return nil
}

// relabel applies all of a checked request, or nothing.
func (s *Sandbox) relabel(r *record, request *apipb.UpdateNodeLabelsRequest) error {
	labels := map[string]string{}
	maps.Copy(labels, r.Labels)
	for _, pair := range request.Upsert {
		labels[pair.Key] = pair.Value
	}
	for _, key := range request.Delete {
		delete(labels, key)
	}
	if len(labels) > maxLabels {
		return status.Errorf(codes.OutOfRange, "a node has at most %d labels", maxLabels)
	}
	r.Labels = labels
	s.touch(r.ID)
	return nil
}
