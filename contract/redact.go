package contract

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/metrostate-io/metrostate/entities"
)

const (
	// Shorter texts, such as a record's type, are in every sentence and hide nothing.
	shortestRedacted = 4
	// A message may cut a long text short. One that shows this much of it is taken to show it.
	telltaleLength = 24
)

// redact hides the secrets of some trees in a message. Pulumi hides only the exact text of the stack's present
// config, which misses a secret that has since been rotated, split, cut short or put in lower case.
func redact(message string, values ...tree) string { return newRedactor(values...).redact(message) }

// A redactor lists the forms of some secrets, longest first.
type redactor []string

func newRedactor(values ...tree) (secrets redactor) {
	for _, text := range secretTexts(values, false) {
		if _, _, isReference := entities.Secret(text).Reference(); isReference {
			continue
		}
		quoted := strconv.Quote(text)
		secrets = append(secrets, text, strings.ToLower(text), quoted[1:len(quoted)-1])
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.Compact(secrets)
}

func (secrets redactor) redact(message string) string {
	for _, secret := range secrets {
		if len(secret) < shortestRedacted {
			break
		}
		pieces := strings.Split(message, secret[:min(len(secret), telltaleLength)])
		for i := 1; i < len(pieces); i++ {
			for rest := secret[min(len(secret), telltaleLength):]; rest != "" && pieces[i] != "" && rest[0] == pieces[i][0]; {
				rest, pieces[i] = rest[1:], pieces[i][1:]
			}
		}
		message = strings.Join(pieces, "[secret]")
	}
	return message
}

// redactError is redact for an error, which stays missing or a refusal if it was one.
func redactError(err error, values ...tree) error {
	if err == nil {
		return nil
	}
	message := redact(err.Error(), values...)
	if message == err.Error() {
		return err
	}
	if _, missing := errors.AsType[missingError](err); missing {
		return Missing(errors.New(message))
	}
	if _, refused := errors.AsType[refusalError](err); refused {
		return Refuse(errors.New(message))
	}
	return errors.New(message)
}
