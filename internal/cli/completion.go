package cli

import (
	"cmp"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pacer-lb/pacer/internal/cli/find"
	"github.com/pacer-lb/pacer/internal/settings"
)

// completionWait bounds how long a shell hangs on a store that does not answer.
const completionWait = 5 * time.Second

// plainWord is what a shell may be handed: names come from users, and some shells expand a completion.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:-]+$`)

func isCompletion(args []string) bool {
	return len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd)
}

// names lists some of an estate's names, given the arguments typed so far.
type names func(estate *find.Estate, args []string) []string

func serviceNames(estate *find.Estate, _ []string) (all []string) {
	for i := range estate.Services {
		all = append(all, estate.Services[i].Name, estate.Services[i].Status.App)
	}
	return all
}

func deviceNames(estate *find.Estate, _ []string) (all []string) {
	for i := range estate.Balancers {
		all = append(all, estate.Balancers[i].Name)
	}
	return all
}

func rolloutNames(estate *find.Estate, _ []string) (all []string) {
	for i := range estate.Rollouts {
		all = append(all, estate.Rollouts[i].Name, estate.Rollouts[i].Status.App)
	}
	return all
}

func orphanNames(estate *find.Estate, _ []string) (all []string) {
	for _, orphan := range estate.Orphans() {
		all = append(all, orphan.Service)
	}
	return all
}

// memberNames are those of the service that the first argument names.
func memberNames(estate *find.Estate, args []string) (all []string) {
	services, _ := find.Services(estate.Services, args[0]) // With none there is nothing to offer.
	for _, svc := range services {
		for _, set := range svc.Spec.MemberSets {
			for _, m := range set.Members {
				all = append(all, net.JoinHostPort(m.Address, strconv.Itoa(int(m.Port))), m.TaskID)
			}
		}
	}
	return all
}

func completeFirst(lists ...names) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(lists...)(cmd, args, begun)
	}
}

// completeMember completes a service, and then one of its members.
func completeMember(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return complete(memberNames)(cmd, args, begun)
	}
	return completeFirst(serviceNames)(cmd, args, begun)
}

// complete offers nothing on a failure, which a shell has no place to show.
func complete(lists ...names) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, begun string) (words []string, _ cobra.ShellCompDirective) {
		read := make(chan *find.Estate, 1)
		go func() { read <- estateFor(cmd) }()
		select {
		case estate := <-read:
			for _, list := range lists {
				words = append(words, list(cmp.Or(estate, &find.Estate{}), args)...)
			}
		case <-time.After(completionWait):
		}
		unfit := func(word string) bool { return !strings.HasPrefix(word, begun) || !plainWord.MatchString(word) }
		slices.Sort(words)
		return slices.Compact(slices.DeleteFunc(words, unfit)), cobra.ShellCompDirectiveNoFileComp
	}
}

// estateFor connects as cmd would, given the flags typed so far. It returns nil on a failure.
func estateFor(cmd *cobra.Command) *find.Estate {
	if cmd.PreRunE(cmd, nil) != nil {
		return nil
	}
	value := func(flag string) string { return cmd.Flag(flag).Value.String() }
	store, err := connectNow(settings.Client{
		DataDir: value("data-dir"), Kubeconfig: value("kubeconfig"), Context: value("context"),
		Namespace: value("namespace"), Kubectl: isPlugin(cmd),
	})
	if err != nil {
		return nil
	}
	estate, _ := find.Read(cmd.Context(), store)
	return estate
}
