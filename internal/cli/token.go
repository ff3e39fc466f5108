package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/tokens"
	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/terminal"
)

const tokenExample = "  pacer token create shop-ci --role deployer --prefix /shop > shop-ci.kubeconfig"

func newTokenCommand() *cobra.Command {
	return family("token", "Give people, pipelines and a fleet's members their own access to the embedded store",
		tokenExample+"\n  pacer token revoke shop-ci", newTokenCreateCommand(), newTokenListCommand(), newTokenRevokeCommand())
}

// withTokens gives cmd the flags that find the running pacer, and connects before it calls act.
func withTokens(cmd *cobra.Command, act func(c *tokens.Client, args []string) error) *cobra.Command {
	var where settings.Client
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, _, err := store.Await(cmd.Context(), store.Location(where))
		if err != nil {
			return err
		}
		c, err := tokens.New(config)
		if err != nil {
			return err
		}
		return act(c, args)
	}
	bind(cmd, &where)
	return cmd
}

func newTokenCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token, and print its kubeconfig",
		Long: "Print a kubeconfig for pacer's --store-listen address. pacer keeps only a hash of the token, so it is shown once.\n" +
			"With no --store-listen, print a viewer's token alone, for the page.\n\n" +
			"A viewer reads services and load balancers. A deployer also deploys and steers Rollouts.\n" +
			"An operator also pauses, drains and switches services and, with no --prefix, may change any object.\n" +
			"A member is one HAProxy of a fleet, which takes the token's name and writes only its own reports.",
		Example: tokenExample,
		Args:    takes(1, 1),
	}
	role := choiceFlag(cmd, "role", "what the token may do (required)",
		string(rights.Viewer), string(rights.Deployer), string(rights.Operator), string(rights.Member))
	prefixes := cmd.Flags().StringArray("prefix", nil, "limit the token to the apps at or under this `path`, such as /shop; repeats")
	var grant rights.Grant
	checkUsage(cmd, func(args []string) error {
		grant = rights.Grant{Name: args[0], Role: rights.Role(role.name)}
		for _, prefix := range *prefixes {
			if len(prefix) > 1 {
				prefix = strings.TrimSuffix(prefix, "/")
			}
			grant.Prefixes = append(grant.Prefixes, prefix)
		}
		return grant.Check()
	})
	return withTokens(cmd, func(c *tokens.Client, _ []string) error {
		if err := c.Create(cmd.Context(), grant, cmd.OutOrStdout()); err != nil {
			return err
		}
		terminal.New(cmd.ErrOrStderr()).Line("Made %s. Keep it secret: it cannot be shown again.", grant.String())
		return nil
	})
}

func newTokenListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the named tokens",
		Long:    "Show each token's name, role, prefixes and time of making.",
		Example: "  pacer token list -o json",
		Args:    noArgs,
	}
	output := outputFlag(cmd, formatText, formatJSON)
	return withTokens(cmd, func(c *tokens.Client, _ []string) error {
		all, err := c.List(cmd.Context())
		if err != nil {
			return err
		}
		return output.print(cmd, all, func(out *terminal.Printer) { tokens.Print(out, all) })
	})
}

func newTokenRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token at once",
		Long:    "Refuse the token from now on, and end its open requests. A rollout that it started goes on.",
		Example: "  pacer token revoke shop-ci",
		Args:    takes(1, 1),
	}
	checkUsage(cmd, func(args []string) error { return rights.CheckName(args[0]) })
	return withTokens(cmd, func(c *tokens.Client, args []string) error {
		if err := c.Revoke(cmd.Context(), args[0]); err != nil {
			return err
		}
		out := terminal.New(cmd.OutOrStdout())
		out.Line("token %s revoked", args[0])
		return out.Err()
	})
}
