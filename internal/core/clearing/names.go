package clearing

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// ObjectName is the text itself where that is a valid name, as most hosts are, and else a slug with a hash.
func ObjectName(text string) string {
	if len(validation.IsDNS1123Subdomain(text)) == 0 {
		return text
	}
	slug := notInSlug.ReplaceAllString(strings.ToLower(text), "-")
	sum := sha256.Sum256([]byte(text))
	return strings.TrimLeft(fmt.Sprintf("%s-%x", strings.Trim(slug[:min(len(slug), 52)], "-"), sum[:5]), "-")
}
