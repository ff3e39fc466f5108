package rollout

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/pacer-lb/pacer/internal/core/strategy"
)

// newHTTPClient shares nothing with the clients that hold credentials. It keeps no connection to a task that is draining.
func newHTTPClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// makeCalls makes them all at once, so a task that hangs delays no other. The plan bounds their number.
func (r *reconciler) makeCalls(ctx context.Context, plan *strategy.Plan) {
	errs := make([]error, len(plan.Calls))
	var calling sync.WaitGroup
	for i, call := range plan.Calls {
		calling.Go(func() { errs[i] = r.call(ctx, call) })
	}
	calling.Wait()
	for i, call := range plan.Calls {
		plan.Called(call, errs[i])
	}
}

// call returns an error that names neither the URL, which may hold a token, nor anything that differs between tries.
func (r *reconciler) call(ctx context.Context, call strategy.Call) error {
	ctx, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, call.Method, call.URL, bytes.NewReader(call.Body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("User-Agent", "pacer")
	if call.Body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := r.http.Do(request)
	if err == nil {
		_ = response.Body.Close()
		if call.Succeeded(response.StatusCode) {
			return nil
		}
		return fmt.Errorf("answered %d", response.StatusCode)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("no answer within %s", call.Timeout)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
