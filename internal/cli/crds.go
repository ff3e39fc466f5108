package cli

import (
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/config/crd"
)

func newCRDsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "crds",
		Short:   "Print the CustomResourceDefinitions that --store kubernetes needs",
		Example: "  pacer crds | kubectl apply --server-side -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fs.WalkDir(crd.Files, ".", func(path string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				// Each file starts with its own "---".
				text, err := crd.Files.ReadFile(path)
				if err == nil {
					_, err = cmd.OutOrStdout().Write(text)
				}
				return err
			})
		},
	}
}
