package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/pacer-lb/pacer/internal/cli/session"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// usageExitsTwo is the annotation of a command that exits 2 for a wrong or missing setting.
// Without it every error exits 1, which leaves 2 free to mean "there are changes".
const usageExitsTwo = "pacer.dev/usage-exits-two"

// usageError is a wrong or missing setting.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// asUsage passes nil on.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

// exitError ends the process with a chosen code.
type exitError struct {
	code int
	// err is printed unless it is nil.
	err error
}

func (e exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

func flagError(_ *cobra.Command, err error) error {
	// pflag would quote the rest of "-pSECRET".
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		err = fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedName())
	}
	return usageError{err}
}

// report prints a command's error and returns the exit code.
func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code := 1
	if exit, ok := errors.AsType[exitError](err); ok {
		code = exit.code
		if exit.err == nil {
			return code
		}
	} else if errors.Is(err, session.ErrTimeout) {
		code = 3
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		cmd.PrintErrln("pacer:", terminal.Escape(line))
	}
	if apierrors.IsUnauthorized(err) { // A client's first request drops the store's own words.
		cmd.PrintErrln("pacer: the kubeconfig's token is unknown or revoked, or has expired; get a new kubeconfig")
	}
	if _, ok := errors.AsType[usageError](err); ok {
		cmd.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
		if _, ok := cmd.Annotations[usageExitsTwo]; ok {
			code = 2
		}
	}
	return code
}
