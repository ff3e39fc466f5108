// Package tokens makes, lists and revokes the named tokens of an embedded store.
package tokens

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/internal/terminal"
)

// Client talks to one store.
type Client struct{ api rest.Interface }

// New returns a Client for the store that config names.
func New(config *rest.Config) (*Client, error) {
	config.Timeout = time.Minute
	plain, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{plain.RESTClient()}, nil
}

// Create makes a token and writes its kubeconfig. A token that nobody received is revoked again.
func (c *Client) Create(ctx context.Context, grant rights.Grant, out io.Writer) error {
	body, err := json.Marshal(grant)
	if err != nil {
		return err
	}
	reply, err := send(ctx, c.api.Post().AbsPath(store.TokensPath).Body(body))
	if err != nil {
		return fmt.Errorf("create the token %s: %w", grant.Name, err)
	}
	var issued store.IssuedToken
	err = json.Unmarshal(reply, &issued)
	if err == nil {
		_, err = io.WriteString(out, cmp.Or(issued.Kubeconfig, issued.Secret+"\n"))
	}
	if err != nil {
		return errors.Join(fmt.Errorf("write the kubeconfig: %w", err), c.Revoke(ctx, grant.Name))
	}
	return nil
}

// List returns the tokens by name.
func (c *Client) List(ctx context.Context) ([]store.Token, error) {
	reply, err := send(ctx, c.api.Get().AbsPath(store.TokensPath))
	var all []store.Token
	if err == nil {
		err = json.Unmarshal(reply, &all)
	}
	if err != nil {
		return nil, fmt.Errorf("list the tokens: %w", err)
	}
	return all, nil
}

// Revoke ends a token, and the requests that it has open.
func (c *Client) Revoke(ctx context.Context, name string) error {
	if _, err := send(ctx, c.api.Delete().AbsPath(store.TokensPath, name)); err != nil {
		return fmt.Errorf("revoke the token %s: %w", name, err)
	}
	return nil
}

func send(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.Do(ctx)
	switch err := result.Error(); {
	case apierrors.IsNotFound(err):
		return nil, errors.New("this store has no named tokens: a Kubernetes cluster has its own, and an earlier pacer needs an upgrade")
	case err != nil:
		return nil, err
	}
	return result.Raw()
}

// Print writes the tokens as a table.
func Print(out *terminal.Printer, all []store.Token) {
	if len(all) == 0 {
		out.Line("There are no named tokens. pacer token create makes one.")
		return
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tREACH\tCREATED")
	for _, t := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", t.Name, t.Role, t.Reach(), t.Created.Format(time.RFC3339))
	}
	_ = table.Flush() // A Builder takes every write.
	for line := range strings.Lines(text.String()) {
		out.Line("%s", strings.TrimSuffix(line, "\n"))
	}
}
