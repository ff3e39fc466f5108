package v1alpha1

import "regexp"

const maxRewriteLength = 1024

var (
	// marathon-lb read the prefix as a regular expression, so the signs of one are left out.
	plainPrefix = regexp.MustCompile(`^/[\w.~%!&',;=:@/-]*$`)
	location    = regexp.MustCompile(`^[!-\[\]-~]+$`)
)

// IsStripPrefix reports whether text can be HAProxySettings.StripPrefix.
func IsStripPrefix(text string) bool {
	return len(text) <= maxRewriteLength && plainPrefix.MatchString(text)
}

// IsLocation reports whether text can be HAProxySettings.ReplaceLocation or RootRedirect.
func IsLocation(text string) bool { return len(text) <= maxRewriteLength && location.MatchString(text) }
