package v1alpha1

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"
)

// BasicAuth is HTTP basic authentication for one user.
type BasicAuth struct {
	// Realm is the name that a browser shows when it asks for the password.
	// +kubebuilder:validation:MaxLength=255
	Realm string `json:"realm"`

	// User is the user's name.
	// +kubebuilder:validation:MaxLength=255
	User string `json:"user"`

	// PasswordHash is a crypt(3) hash, such as openssl passwd -6 prints.
	// +kubebuilder:validation:MaxLength=255
	PasswordHash string `json:"passwordHash"`
}

// HAProxy computes the hash for each request, and serves nobody else on that thread meanwhile.
const (
	maxHashRounds = 100_000
	maxBcryptCost = 10
)

const maxAuthText = 255

var (
	// These two leave the length to maxAuthText: a counted repeat of a Unicode class compiles to 5 MB.
	realmText = regexp.MustCompile(`^[^\pC"\\]+$`)
	userName  = regexp.MustCompile(`^[^\pC\pZ:]+$`)
	// cryptHash matches DES, MD5, SHA-256 or SHA-512, bcrypt, and yescrypt at its usual cost.
	cryptHash = regexp.MustCompile(`^(?:[./0-9A-Za-z]{13}` +
		`|\$1\$[!-#%-~]{0,8}\$[./0-9A-Za-z]{22}` +
		`|\$[56]\$(?:rounds=(?P<rounds>\d{1,9})\$)?[!-#%-<>-~]{0,16}\$(?:[./0-9A-Za-z]{43}){1,2}` +
		`|\$2[aby]\$(?P<cost>\d\d)\$[./0-9A-Za-z]{53}` +
		`|\$y\$j9T\$[./0-9A-Za-z]{1,86}\$[./0-9A-Za-z]{43})$`)
)

// Validate quotes no field, as a password may have slipped into any.
func (a BasicAuth) Validate() error {
	hash := cryptHash.FindStringSubmatch(a.PasswordHash)
	number := func(name string) int {
		n, _ := strconv.Atoi(hash[cryptHash.SubexpIndex(name)]) // Absent counts as 0.
		return n
	}
	switch {
	case !realmText.MatchString(a.Realm), utf8.RuneCountInString(a.Realm) > maxAuthText:
		return errors.New("the realm must be 1 to 255 printable characters, with no double quote or backslash")
	case !userName.MatchString(a.User), utf8.RuneCountInString(a.User) > maxAuthText:
		return errors.New("the user must be 1 to 255 printable characters, with no space or colon")
	case hash == nil:
		return errors.New("the password is not a crypt(3) hash; make one with openssl passwd -6")
	case number("rounds") > maxHashRounds, number("cost") > maxBcryptCost:
		return fmt.Errorf("the hash would stall HAProxy at each request; use at most %d rounds, or a bcrypt cost of %d",
			maxHashRounds, maxBcryptCost)
	}
	return nil
}
