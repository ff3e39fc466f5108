package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/settings"
)

// fromMarathonLB rewrites marathon-lb's arguments, also after a command's name. It must come before the search
// for the command, which could take the value of a flag that it does not know for a name.
func fromMarathonLB(root *cobra.Command, args []string) ([]string, error) {
	cmd, named := root, 0
	for _, sub := range root.Commands() {
		if len(args) > 0 && sub.Name() == args[0] {
			cmd, named = sub, 1
		}
	}
	cmd.InitDefaultHelpFlag()
	rest, err := settings.FromMarathonLB(cmd.Flags(), args[named:])
	return slices.Concat(args[:named], rest), asUsage(err)
}

// printConfig is marathon-lb's --dry.
func printConfig(cmd *cobra.Command, s *settings.Run) error {
	source, err := appSource(cmd, "", &s.MarathonAuth, s.Marathon.URLs...)
	if err != nil {
		return err
	}
	opts := s.Labels.Options()
	// An app that is not served can still take another's hashed port.
	apps, err := source.Read(cmd.Context(), func(app *workload.App) bool { return labels.Labelled(app, opts) || app.DiscoveryOnly() })
	if err != nil {
		return err
	}
	objects, reports := render.Objects(apps, opts)
	text, more, err := render.HAProxy(s.HAProxy.Layout.Config(s.Labels.HAProxyGroups), objects)
	if err != nil {
		return usageError{err}
	}
	for _, report := range slices.Concat(reports, more) {
		cmd.PrintErrln(report)
	}
	_, err = cmd.OutOrStdout().Write(text)
	return err
}

// withCertificates has a command that only reads see the certificates that a run would save.
func withCertificates(cmd *cobra.Command, s *settings.Run) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		remove, err := s.StageCertificates()
		defer remove()
		if err != nil {
			return err
		}
		return run(cmd, args)
	}
}
