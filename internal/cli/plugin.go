package cli

import (
	"regexp"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/settings"
)

// The names under which kubectl looks for a plugin, and for its completions.
const (
	plugin          = "kubectl-pacer"
	pluginCompleter = "kubectl_complete-pacer"
)

var commandInExample = regexp.MustCompile(`(?m)^( *)pacer `)

// asPlugin makes root into kubectl pacer, which never runs the operator.
func asPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pacer"}
	root.Long = "Inspect and steer pacer, which keeps load balancers in step with Marathon.\n\n" +
		"It is found as kubectl would find it. Put --context, --namespace and other flags after `kubectl pacer`."
	root.Example = "  pacer status\n  pacer explain /shop/cart --namespace pacer"
	root.PreRunE = nil
	root.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	root.CompletionOptions.DisableDefaultCmd = true
	// The root's flags are the operator's. Only those that may come before a command's name stay.
	flags := root.Flags()
	root.ResetFlags()
	for _, name := range []string{"help", "version"} {
		root.Flags().AddFlag(flags.Lookup(name))
	}
	for _, name := range []string{"kubeconfig", "context", "namespace"} {
		flag := *flags.Lookup(name)
		flag.Hidden = true
		root.Flags().AddFlag(&flag)
	}
	for _, cmd := range root.Commands() {
		if cmd.Name() == "run" || cmd.Name() == "haproxy" {
			root.RemoveCommand(cmd)
		}
	}
	renameInExamples(root)
}

func renameInExamples(cmd *cobra.Command) {
	cmd.Example = commandInExample.ReplaceAllString(cmd.Example, "${1}kubectl pacer ")
	for _, sub := range cmd.Commands() {
		renameInExamples(sub)
	}
}

func isPlugin(cmd *cobra.Command) bool {
	return cmd.Root().Annotations[cobra.CommandDisplayNameAnnotation] != ""
}

// followKubectl tells a command's settings whether kubectl's rules alone apply.
func followKubectl(cmd *cobra.Command, groups []settings.Group) {
	for _, group := range groups {
		if where, ok := group.(*settings.Client); ok {
			where.Kubectl = isPlugin(cmd)
		}
	}
}
