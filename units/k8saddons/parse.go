package k8saddons

import (
	"fmt"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumix"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/metrostate-io/metrostate/contract"
	"github.com/metrostate-io/metrostate/entities"
)

// longestName leaves room for what Kubernetes appends to the name of a stateful set.
const longestName = 52

// parseName reads a name that suits every kind of object, services included.
func parseName(given string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(given))
	if len(validation.IsDNS1035Label(name)) > 0 || len(name) > longestName {
		return "", fmt.Errorf("%q must be at most %d letters, digits and inner hyphens, starting with a letter", given, longestName)
	}
	return name, nil
}

func parseNamespace(given string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(given))
	if len(validation.IsDNS1123Label(name)) > 0 {
		return "", fmt.Errorf("%q must be at most 63 letters, digits and inner hyphens", given)
	}
	return name, nil
}

// parseWord reads what must be one word, such as an image or the name of someone else's object.
func parseWord(given string) (string, error) {
	words := strings.Fields(given)
	if len(words) != 1 {
		return "", fmt.Errorf("%q must be one word", given)
	}
	return words[0], nil
}

// parseObjectName reads the name of an object that someone else made.
func parseObjectName(given string) (string, error) {
	name, err := parseWord(given)
	if err != nil || strings.ContainsAny(name, "/%?#") || strings.Trim(name, ".") == "" {
		return "", fmt.Errorf("%q is not the name of a Kubernetes object", given)
	}
	return name, nil
}

func getTimeout(r *contract.Reader, arg pulumix.Input[string]) time.Duration {
	timeout, _ := entities.ParseTimeout(contract.Get(r, arg)) // Check has seen it parse.
	return timeout
}
