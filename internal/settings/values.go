package settings

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// flagValue is a flag that holds one value.
type flagValue[T any] struct {
	value *T
	kind  string
	parse func(string) (T, error)
}

func newValue[T any](p *T, initial T, kind string, parse func(string) (T, error)) flagValue[T] {
	*p = initial
	return flagValue[T]{p, kind, parse}
}

func (v flagValue[T]) String() string { return fmt.Sprint(*v.value) }
func (v flagValue[T]) Type() string   { return v.kind }

func (v flagValue[T]) Set(text string) (err error) {
	*v.value, err = v.parse(text)
	return err
}

// listValue collects a repeated flag, keeping each item once.
type listValue []string

func (v *listValue) Set(text string) error {
	text = strings.TrimSpace(text)
	if !slices.Contains(*v, text) {
		*v = append(*v, text)
	}
	return nil
}
func (v *listValue) String() string { return strings.Join(*v, ", ") }
func (*listValue) Type() string     { return "list" }

// splitList reads a variable that holds "a", "a,b" or "[a, b]".
func splitList(text string) []string {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		// "[2001:db8::1]" is one host.
		if addr, err := netip.ParseAddr(text[1 : len(text)-1]); err != nil || !addr.Is6() {
			text = text[1 : len(text)-1]
		}
	}
	items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, item := range items {
		items[i] = strings.Trim(item, `"'`)
	}
	return items
}

// parseText accepts anything, so that a secret is never quoted in a parse error.
func parseText(text string) (string, error) { return text, nil }

func parseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 24)
	if err != nil {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return int(n), nil
}

// parseDuration takes bare seconds, as marathon-bigip-ctlr did, or a Go duration.
func parseDuration(text string, least time.Duration) (time.Duration, error) {
	text = strings.TrimSpace(text)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	switch {
	case err != nil:
		return 0, errors.New("must be seconds or a duration, such as 30 or 2m")
	case d < least:
		return 0, fmt.Errorf("must be at least %s", least)
	}
	return d, nil
}
