package cli

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/defaults"
)

func newCheckCommand() *cobra.Command {
	var (
		files    settings.AppTree
		rollouts settings.Rollouts
		shared   settings.Defaults
		output   *outputFormat
		strict   bool
	)
	cmd := &cobra.Command{
		Use:   "check [--apps-dir FOLDER] [--defaults-dir FOLDER]",
		Short: "Check app files and shared defaults, with no store or Marathon",
		Long: "Read either folder, or both, as pacer run would. The Rollouts go to standard output, and each problem to standard\n" +
			"error with its path and line. It exits 1 if there is an error, or if --apps-dir has no app at all.",
		Example: `  pacer check --apps-dir soa-configs --apps-cluster prod
  pacer check --apps-dir apps --defaults-dir defaults --strict -o yaml`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reader := appfile.Reader{Root: files.Dir, Options: files.Options(rollouts)}
			reader.CheckLabels = true
			if shared.Dir != "" {
				var err error
				if reader.Defaults, err = defaults.Read(shared.Dir); err != nil {
					return err
				}
			}
			switch {
			case files.Dir != "":
			case shared.Dir == "":
				return usageError{errors.New("give --apps-dir, --defaults-dir or both")}
			case output.name == formatText:
				out := terminal.New(cmd.OutOrStdout())
				out.Line("%s: the shared defaults are valid", shared.Dir)
				return out.Err()
			default:
				return printApps(cmd.OutOrStdout(), output.name, nil)
			}
			found, err := reader.Read(time.Now())
			if err != nil {
				return err
			}
			if err := printApps(cmd.OutOrStdout(), output.name, found.Apps); err != nil {
				return err
			}
			failures, warnings := printProblems(terminal.New(cmd.ErrOrStderr()), files.Dir, found.Problems)
			switch {
			case failures > 0 || strict && warnings > 0:
				return fmt.Errorf("%s and %s", terminal.Count(failures, "error"), terminal.Count(warnings, "warning"))
			case len(found.Apps)+warnings == 0:
				return fmt.Errorf("%s defines no app; check --apps-dir and --apps-cluster", files.Dir)
			}
			return nil
		},
	}
	output = outputFlag(cmd, formatText, "yaml", formatJSON)
	cmd.Flags().BoolVar(&strict, "strict", false, "exit 1 for a warning too")
	bind(cmd, &files, &rollouts, &shared)
	for _, name := range []string{"enable-rollouts", "defaults-rate", "defaults-max-rolling"} {
		_ = cmd.Flags().MarkHidden(name) // It was declared just above.
	}
	return cmd
}

func printProblems(out *terminal.Printer, root string, problems []appfile.Problem) (failures, warnings int) {
	seen := map[string]bool{}
	for _, problem := range problems {
		problem.File = filepath.Join(root, problem.File)
		if problem.Level == appfile.Warning {
			problem.Message = "warning: " + problem.Message
		}
		if problem.Level == appfile.Quiet || seen[problem.String()] {
			continue
		}
		if seen[problem.String()] = true; problem.Level == appfile.Error {
			failures++
		} else {
			warnings++
		}
		out.Line("%s", problem.String())
	}
	return failures, warnings
}

func printApps(w io.Writer, format string, apps []appfile.App) error {
	if format == formatText {
		out := terminal.New(w)
		for _, app := range apps {
			out.Line("%s:%d: rollout %s runs %s by %s", app.File, app.Line, app.Rollout.Name, app.ID, app.Rollout.Spec.Method)
		}
		return out.Err()
	}
	list := struct {
		APIVersion string              `json:"apiVersion"`
		Kind       string              `json:"kind"`
		Items      []*v1alpha1.Rollout `json:"items"`
	}{"v1", "List", []*v1alpha1.Rollout{}}
	for _, app := range apps {
		list.Items = append(list.Items, app.Rollout)
	}
	if format == formatJSON {
		return render.WriteJSON(w, list)
	}
	text, err := render.YAML(list)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
