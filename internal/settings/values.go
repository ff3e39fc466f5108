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

// textValue accepts anything, so that a secret is never quoted in a parse error.
type textValue string

func (v *textValue) Set(text string) error { *v = textValue(text); return nil }
func (v *textValue) String() string        { return string(*v) }
func (*textValue) Type() string            { return "string" }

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

type boolValue bool

func (v *boolValue) Set(text string) error {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		*v = true
	case "false", "no", "off", "0":
		*v = false
	default:
		return errors.New("must be true or false")
	}
	return nil
}
func (v *boolValue) String() string { return strconv.FormatBool(bool(*v)) }
func (*boolValue) Type() string     { return "bool" }
func (*boolValue) IsBoolFlag() bool { return true }

type countValue int

func (v *countValue) Set(text string) error {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 24)
	if err != nil {
		return errors.New("must be a whole number, 0 or more")
	}
	*v = countValue(n)
	return nil
}
func (v *countValue) String() string { return strconv.Itoa(int(*v)) }
func (*countValue) Type() string     { return "number" }

// durationValue takes bare seconds, as marathon-bigip-ctlr did, or a Go duration.
type durationValue struct {
	value *time.Duration
	least time.Duration
}

func (v *durationValue) Set(text string) error {
	text = strings.TrimSpace(text)
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	switch {
	case err != nil:
		return errors.New("must be seconds or a duration, such as 30 or 2m")
	case d < v.least:
		return fmt.Errorf("must be at least %s", v.least)
	}
	*v.value = d
	return nil
}
func (v *durationValue) String() string { return v.value.String() }
func (*durationValue) Type() string     { return "duration" }
