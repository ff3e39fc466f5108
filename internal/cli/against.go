package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/deploy"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// against is the Marathon that a dry run compares with, and how to log in to it.
type against struct {
	settings.MarathonAuth
	url string
}

func againstFlag(cmd *cobra.Command, dryRun *bool) *against {
	a := &against{}
	cmd.Flags().StringVar(&a.url, "against", "", "with --dry-run: compare with the app in the Marathon at this `URL`")
	checkUsage(cmd, func([]string) error {
		if a.url != "" && !*dryRun {
			return errors.New("--against needs --dry-run")
		}
		return nil
	})
	return a
}

// Validate implements settings.Group. Any other deploy must not need the operator's credential files.
func (a *against) Validate() error {
	if a.url == "" {
		return nil
	}
	return a.MarathonAuth.Validate()
}

// connect returns nil unless the flag was given.
func (a *against) connect() (deploy.Marathon, error) {
	if a.url == "" {
		return nil, nil
	}
	client, err := marathon.NewClient(a.Config(a.url))
	if err != nil {
		return nil, usageError{fmt.Errorf("--against: %w", err)}
	}
	return client, nil
}
