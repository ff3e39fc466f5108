// Package check reads app files and shared defaults as the operator would, and prints what it finds.
package check

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
	"github.com/pacer-lb/pacer/internal/core/appfile"
	"github.com/pacer-lb/pacer/internal/terminal"
	"github.com/pacer-lb/pacer/sources/defaults"
	"github.com/pacer-lb/pacer/sources/files"
)

// Options say what to read and how to print it.
type Options struct {
	// Either folder may be left out.
	AppsDir, DefaultsDir string
	Files                appfile.Options
	// Format is text, json or yaml.
	Format string
	// Strict fails for a warning too.
	Strict bool
}

// Run prints the Rollouts to stdout and the problems to stderr.
func Run(opts Options, stdout, stderr io.Writer) (err error) {
	reader := files.Tree{Root: opts.AppsDir, Reader: appfile.Reader{Options: opts.Files}}
	reader.CheckLabels = true
	if opts.DefaultsDir != "" {
		if reader.Defaults, err = defaults.Read(opts.DefaultsDir); err != nil {
			return err
		}
	}
	if opts.AppsDir == "" && opts.Format == "text" {
		out := terminal.New(stdout)
		out.Line("%s: the shared defaults are valid", opts.DefaultsDir)
		return out.Err()
	}
	if opts.AppsDir == "" {
		return printApps(stdout, opts.Format, nil)
	}
	found, err := reader.Read(time.Now())
	if err != nil {
		return err
	}
	if err := printApps(stdout, opts.Format, found.Apps); err != nil {
		return err
	}
	failures, warnings := printProblems(terminal.New(stderr), opts.AppsDir, found.Problems)
	switch {
	case failures > 0 || opts.Strict && warnings > 0:
		return fmt.Errorf("%s and %s", terminal.Count(failures, "error"), terminal.Count(warnings, "warning"))
	case len(found.Apps)+warnings == 0:
		return fmt.Errorf("%s defines no app; check --apps-dir and --apps-cluster", opts.AppsDir)
	}
	return nil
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
		seen[problem.String()] = true
		if problem.Level == appfile.Error {
			failures++
		} else {
			warnings++
		}
		out.Line("%s", problem.String())
	}
	return failures, warnings
}

func printApps(w io.Writer, format string, apps []appfile.App) error {
	if format == "text" {
		out := terminal.New(w)
		for _, app := range apps {
			out.Line("%s:%d: rollout %s runs %s by %s", app.File, app.Line, app.Rollout.Name, app.ID, app.Rollout.Spec.Method)
		}
		return out.Err()
	}
	list := render.ListOf[*v1alpha1.Rollout](nil)
	for _, app := range apps {
		list.Items = append(list.Items, app.Rollout)
	}
	if format == "json" {
		return render.WriteJSON(w, list)
	}
	text, err := render.YAML(list)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}
