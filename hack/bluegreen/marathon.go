package bluegreen

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"syscall"
)

type app struct {
	ID          string
	Instances   int
	Labels      map[string]string
	Ports       []int
	Container   struct{ PortMappings []struct{ ServicePort int } }
	Deployments []struct{}
	Tasks       []task
}

type task struct {
	ID, Host string
	Ports    []int
}

func (a app) servicePort() int {
	if len(a.Ports) > 0 {
		return a.Ports[0]
	}
	if mappings := a.Container.PortMappings; len(mappings) > 0 {
		return mappings[0].ServicePort
	}
	return 0
}

func (a app) target() int {
	target, _ := strconv.Atoi(a.Labels[labelPrefix+"TARGET_INSTANCES"])
	return target
}

func (c *Client) app(ctx context.Context, id string) (app, error) {
	var reply struct{ App app }
	err := c.call(ctx, "GET", "/v2/apps"+id, nil, &reply)
	return reply.App, err
}

func (c *Client) kill(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	c.killed = append(c.killed, ids...)
	body, _ := json.Marshal(map[string][]string{"ids": ids})
	return c.call(ctx, "POST", "/v2/tasks/delete?scale=true", body, nil)
}

func (c *Client) scale(ctx context.Context, a app, instances int) error {
	if instances <= a.Instances {
		return nil
	}
	return c.call(ctx, "PUT", "/v2/apps"+a.ID, fmt.Appendf(nil, `{"instances":%d}`, instances), nil)
}

func (c *Client) call(ctx context.Context, method, path string, body []byte, reply any) error {
	text, err := send(ctx, method, c.Marathon+path, body)
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(text, reply)
}

var loopback = &http.Client{Transport: &http.Transport{
	DisableKeepAlives: true,
	DialContext: (&net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if at, err := netip.ParseAddrPort(address); err != nil || !at.Addr().IsLoopback() {
			return fmt.Errorf("%s is not a loopback address", address)
		}
		return nil
	}}).DialContext,
}}

func send(ctx context.Context, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := loopback.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300s", method, url, response.Status, text)
	}
	return text, err
}
