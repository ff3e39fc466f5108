package cli

import (
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store/objects"
)

// completionWait bounds how long a shell hangs on a store that does not answer.
const completionWait = 5 * time.Second

// plainWord is what a shell may be handed: names come from users, and some shells expand a completion.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:-]+$`)

func isCompletion(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// names lists some of an estate's names.
type names func(*find.Estate) []string

func serviceNames(estate *find.Estate) (all []string) {
	for i := range estate.Services {
		all = append(all, estate.Services[i].Name, estate.Services[i].Status.App)
	}
	return all
}

func deviceNames(estate *find.Estate) (all []string) {
	for i := range estate.Balancers {
		all = append(all, estate.Balancers[i].Name)
	}
	return all
}

// completeNames completes a command's first argument.
func completeNames(lists ...names) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, begun, lists...)
	}
}

// completeMember completes a service, and then one of its members.
func completeMember(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return completeNames(serviceNames)(cmd, args, begun)
	}
	return complete(cmd, begun, func(estate *find.Estate) (all []string) {
		services, _ := find.Services(estate.Services, args[0]) // With none there is nothing to offer.
		for _, svc := range services {
			for _, set := range svc.Spec.MemberSets {
				for _, m := range set.Members {
					all = append(all, net.JoinHostPort(m.Address, strconv.Itoa(int(m.Port))), m.TaskID)
				}
			}
		}
		return all
	})
}

func completeOrphans(cmd *cobra.Command, _ []string, begun string) ([]string, cobra.ShellCompDirective) {
	return complete(cmd, begun, func(estate *find.Estate) (all []string) {
		for i := range estate.Balancers {
			for _, orphan := range estate.Balancers[i].Status.Orphans {
				all = append(all, orphan.Service)
			}
		}
		return all
	})
}

func completeRollouts(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return offer(cmd, begun, func(store *objects.Client) (all []string) {
		rollouts, _ := find.Rollouts(cmd.Context(), store)
		for i := range rollouts {
			all = append(all, rollouts[i].Name, rollouts[i].Status.App)
		}
		return all
	})
}

func complete(cmd *cobra.Command, begun string, lists ...names) ([]string, cobra.ShellCompDirective) {
	return offer(cmd, begun, func(store *objects.Client) (all []string) {
		estate, _ := find.Read(cmd.Context(), store)
		for i := 0; estate != nil && i < len(lists); i++ {
			all = append(all, lists[i](estate)...)
		}
		return all
	})
}

// offer offers nothing on a failure, which a shell has no place to show.
func offer(cmd *cobra.Command, begun string, list func(*objects.Client) []string) (words []string, _ cobra.ShellCompDirective) {
	read := make(chan []string, 1)
	go func() {
		defer close(read)
		if store := storeFor(cmd); store != nil {
			read <- list(store)
		}
	}()
	select {
	case words = <-read:
	case <-time.After(completionWait):
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, begun) || !plainWord.MatchString(word) })
	slices.Sort(words)
	return slices.Compact(words), cobra.ShellCompDirectiveNoFileComp
}

// storeFor connects as cmd would, given the flags typed so far.
func storeFor(cmd *cobra.Command) *objects.Client {
	if cmd.PreRunE(cmd, nil) != nil {
		return nil
	}
	value := func(flag string) string { return cmd.Flag(flag).Value.String() }
	store, err := connectNow(settings.Client{
		DataDir: value("data-dir"), Kubeconfig: value("kubeconfig"), Context: value("context"), Namespace: value("namespace"), Kubectl: isPlugin(cmd),
	})
	if err != nil {
		return nil
	}
	return store
}
