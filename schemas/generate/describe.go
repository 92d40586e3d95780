package generate

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// emptyVerb matches a verb that only links a name to its meaning, with an aside before it if there is one.
	emptyVerb = regexp.MustCompile(`^((?:[^,.]+, )?)(?:is |are |(?:holds?|lists?) ((?:the|an?) )|says? ((?:how|whether|which|who|what|where|when|why) ))`)
	plainWord = regexp.MustCompile(`^[a-z]+(-[a-z]+)*[,.:;]?$`)
	docLink   = regexp.MustCompile(`(^|[ (])\[((?:\w+\.)*[A-Z]\w*)\]`)
	// compound matches a Go name that cannot be a word of the sentence: NodeIDs and CAFingerprint, but not Labels or IPv4.
	compound = regexp.MustCompile(`\b\w*([a-z][A-Z]|[A-Z]{2}[a-z]{2})\w*\b`)
)

// describe turns the doc comment of a Go name into text that reads well under any name: "FQDN is the name" becomes
// "The name". A leading enum value keeps its case, and Go fields are called by the names that users write.
func describe(comment, name string, enum []string, fieldNames map[string]string) string {
	paragraphs := strings.Split(strings.TrimSpace(comment), "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = strings.Join(strings.Fields(paragraph), " ")
	}
	text := docLink.ReplaceAllString(strings.Join(paragraphs, "\n\n"), "$1$2")
	subject := regexp.MustCompile(`^(?:(?:An?|The) )?` + regexp.QuoteMeta(name) + `(,? |\.?$)`).FindStringSubmatch(text)
	if subject != nil {
		text = text[len(subject[0]):]
		if verb := emptyVerb.FindStringSubmatch(text); verb != nil && (verb[1] != "") == (subject[1] == ", ") {
			text = verb[1] + verb[2] + verb[3] + text[len(verb[0]):]
		}
		if first, _, _ := strings.Cut(text, " "); plainWord.MatchString(first) && !slices.Contains(enum, strings.TrimRight(first, ",.:;")) {
			text = strings.ToUpper(text[:1]) + text[1:]
		}
	}
	return compound.ReplaceAllStringFunc(text, func(word string) string {
		if userName := fieldNames[word]; userName != "" {
			return userName
		}
		return word
	})
}
