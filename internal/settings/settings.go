// Package settings declares pacer's flags and fills them from the command line, variables and
// a config file, in that order of precedence. Flags come in groups, so that each command
// binds only what it uses.
package settings

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// Group is a set of related settings.
type Group interface {
	// Validate names every setting that is wrong or missing.
	Validate() error
	declare(*Set)
}

// origin says where a value came from. A greater origin wins.
type origin int

const (
	fromDefault origin = iota
	fromFile
	fromVariable
	fromFlag
)

const sectionAnnotation = "pacer.dev/section"

// setting is one flag with its other names.
type setting struct {
	flag *pflag.Flag
	// variables lists the PACER_ name first, then those of marathon-bigip-ctlr.
	variables []string
	// alternative names a flag that gives the same thing another way.
	alternative string
	origin      origin
}

// Set is the settings of one command.
type Set struct {
	flags    *pflag.FlagSet
	groups   []Group
	settings []*setting
	section  string
	config   string
}

// Bind adds the groups' flags and --config to flags, and gives the groups their defaults.
func Bind(flags *pflag.FlagSet, groups ...Group) *Set {
	s := &Set{flags: flags, groups: groups}
	flags.SortFlags = false
	for _, group := range groups {
		group.declare(s)
	}
	s.section = "Settings file"
	s.text(&s.config, "config", "", "YAML `file` of settings, keyed by flag name")
	return s
}

// Load fills what the parsed command line left unset from variables and the config file.
func (s *Set) Load() error {
	for _, st := range s.settings {
		if st.flag.Changed {
			st.origin = fromFlag
		} else if err := st.loadVariable(); err != nil {
			return err
		}
	}
	if s.config != "" {
		if err := s.loadFile(s.config); err != nil {
			return fmt.Errorf("--config: %w", err)
		}
	}
	if err := s.chooseAlternatives(); err != nil {
		return err
	}
	for _, group := range s.groups {
		if run, ok := group.(*Run); ok {
			return run.standIn(s)
		}
	}
	return nil
}

// Validate checks every group.
func (s *Set) Validate() error { return validateAll(s.groups) }

func validateAll(groups []Group) error {
	var errs []error
	for _, group := range groups {
		errs = append(errs, group.Validate())
	}
	return errors.Join(errs...)
}

func (st *setting) loadVariable() error {
	for _, name := range st.variables {
		// Templates leave variables empty to mean "not set".
		text := os.Getenv(name)
		if text == "" {
			continue
		}
		values := []string{text}
		if st.isList() {
			values = splitList(text)
		}
		if err := st.set(values, fromVariable); err != nil {
			return fmt.Errorf("%s (--%s): %w", name, st.flag.Name, err)
		}
		break
	}
	return nil
}

func (st *setting) set(values []string, from origin) error {
	st.origin = from
	for _, value := range values {
		if err := st.flag.Value.Set(value); err != nil {
			return err
		}
	}
	return nil
}

func (st *setting) isList() bool {
	_, ok := st.flag.Value.(*listValue)
	return ok
}

// chooseAlternatives lets --password-file on the command line replace a password in a variable, and so on.
func (s *Set) chooseAlternatives() error {
	for _, st := range s.settings {
		other := s.lookup(st.alternative)
		if other == nil || st.flag.Value.String() == "" || other.flag.Value.String() == "" {
			continue
		}
		if st.origin == other.origin {
			return fmt.Errorf("set only one of --%s and --%s", other.flag.Name, st.flag.Name)
		}
		loser := other
		if st.origin < other.origin {
			loser = st
		}
		if err := loser.flag.Value.Set(""); err != nil {
			return err
		}
	}
	return nil
}

func (s *Set) lookup(name string) *setting {
	if i := slices.IndexFunc(s.settings, func(st *setting) bool { return st.flag.Name == name }); i >= 0 {
		return s.settings[i]
	}
	return nil
}

// add declares a flag. names is "long" or "long,s".
func (s *Set) add(value pflag.Value, names, usage string) *setting {
	name, short, _ := strings.Cut(names, ",")
	flag := s.flags.VarPF(value, name, short, usage)
	flag.Annotations = map[string][]string{sectionAnnotation: {s.section}}
	st := &setting{flag: flag, variables: variablesOf(name)}
	s.settings = append(s.settings, st)
	return st
}

func variablesOf(flag string) []string {
	own := "PACER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
	return append([]string{own}, legacyVariables[flag]...)
}

func (s *Set) text(p *string, names, value, usage string) *setting {
	return s.add(newValue(p, value, "string", parseText), names, usage)
}

func (s *Set) list(p *[]string, names, usage string) { s.add((*listValue)(p), names, usage) }

func (s *Set) toggle(p *bool, names string, value bool, usage string) {
	s.add(newValue(p, value, "bool", parseBool), names, usage).flag.NoOptDefVal = "true"
}

func (s *Set) count(p *int, names string, value int, usage string) {
	s.add(newValue(p, value, "number", parseCount), names, usage)
}

func (s *Set) duration(p *time.Duration, names string, value, least time.Duration, usage string) {
	parse := func(text string) (time.Duration, error) { return parseDuration(text, least) }
	s.add(newValue(p, value, "duration", parse), names, usage)
}

// missing is the error for a required setting.
func missing(flag string) error {
	return fmt.Errorf("--%s is required (or set %s)", flag, strings.Join(variablesOf(flag), " or "))
}
