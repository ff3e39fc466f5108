package appfile

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/document"
)

func (in *instance) bounce() {
	spec := &in.ro.Spec
	method := in.choice(in.Get("bounce_method"), "crossover", "upthendown", "downthenup", "brutal", "down", "bluegreen", "canary")
	spec.Method = v1alpha1.Method(method)
	spec.MarginPercent = in.percent(in.Get("bounce_margin_factor"))
	health := in.Get("bounce_health_params")
	in.allowOnly(health, "min_task_uptime", "haproxy_min_fraction_up", "check_haproxy")
	spec.MinUptime = in.seconds(health.Get("min_task_uptime"))
	spec.MinUpPercent = in.percent(health.Get("haproxy_min_fraction_up"))
	check := health.Get("check_haproxy")
	if check != nil && !isYes(check) {
		in.warn(check.Line, "check_haproxy is ignored: the tasks of an app that has a load balancer must always be up on it")
	}
}

func (in *instance) drain() {
	drain := &in.ro.Spec.Drain
	method, params := in.Get("drain_method"), in.Get("drain_method_params")
	if method == nil && params == nil {
		return
	}
	switch in.choice(method, "hacheck", "noop", "http", "test") {
	case "test":
		in.warn(method.Line, "drain_method test is ignored: pacer waits for the connections to end")
	case "noop":
		if params != nil && len(params.Items) > 0 {
			in.warn(params.Line, "drain_method_params is ignored with drain_method noop")
		}
		drain.Method = v1alpha1.DrainByNone
	case "hacheck":
		in.allowOnly(params, "delay", "hacheck_port", "expiration")
		for _, key := range []string{"hacheck_port", "expiration"} {
			if v := params.Get(key); v != nil {
				in.warn(v.Line, "%s is ignored: pacer takes the task out of the load balancers itself", key)
			}
		}
		// With no delay to keep to, counting connections is both quicker and safer.
		drain.Delay = in.seconds(params.Get("delay"))
		if drain.Delay != nil {
			drain.Method = v1alpha1.DrainByDelay
			if drain.Delay.Duration >= 5*time.Minute { // The usual timeout would cut it short.
				drain.Timeout = &metav1.Duration{Duration: drain.Delay.Duration + time.Minute}
			}
		}
	case "http":
		in.allowOnly(params, "drain", "is_safe_to_kill", "stop_draining", "is_draining")
		if v := params.Get("is_draining"); v != nil {
			in.warn(v.Line, "is_draining is ignored: the Rollout records what it has drained")
		}
		start, safe := in.call(params.Get("drain")), in.call(params.Get("is_safe_to_kill"))
		if start == nil || safe == nil {
			in.fail(method, "drain_method http needs drain and is_safe_to_kill in drain_method_params")
			return
		}
		drain.Method = v1alpha1.DrainByHTTP
		drain.HTTP = &v1alpha1.HTTPDrain{Drain: *start, SafeToKill: *safe, Undrain: in.call(params.Get("stop_draining"))}
	}
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

func (in *instance) call(v *document.Value) *v1alpha1.HTTPCall {
	if v == nil || !in.ok(v.Is(document.Mapping)) {
		return nil
	}
	in.allowOnly(v, "url_format", "method", "success_codes")
	url := v.Get("url_format")
	if url == nil {
		in.fail(v, "%s needs a url_format", v.Key)
	}
	known := map[string]string{
		"{service}": in.service, "{instance}": in.Key, "{nerve_ns}": in.namespace(), "{host}": "{host}", "{port}": "{port}",
	}
	return &v1alpha1.HTTPCall{
		URL: placeholder.ReplaceAllStringFunc(url.Str(), func(name string) string {
			if known[name] == "" {
				in.fail(url, "url_format may use {host}, {port}, {service}, {instance} and {nerve_ns}, but not %.40s", name)
			}
			return known[name]
		}),
		Method:       in.choice(v.Get("method"), "GET", "POST", "PUT", "PATCH", "DELETE"),
		SuccessCodes: strings.ReplaceAll(v.Get("success_codes").Str(), " ", ""),
	}
}

// allowOnly refuses the other keys of a mapping, which may be nil.
func (in *instance) allowOnly(v *document.Value, keys ...string) {
	if v == nil {
		return
	}
	for _, item := range v.Items {
		if !slices.Contains(keys, item.Key) {
			in.fail(item, "%.80q is not supported here in %s", item.Key, v.Key)
		}
	}
}

// percent rounds a fraction up, which is the safe side.
func (in *instance) percent(v *document.Value) *int32 {
	if v == nil {
		return nil
	}
	if f := v.Float(); f <= 0 || f > 1 {
		in.fail(v, "%s must be a number above 0 and at most 1", v.Key)
		return nil
	}
	const noise = 1e-9 // 0.55 * 100 is a little over 55.
	return new(max(int32(math.Ceil(v.Float()*100-noise)), 1))
}

func (in *instance) seconds(v *document.Value) *metav1.Duration {
	if v == nil {
		return nil
	}
	if v.Kind != document.Number || v.Float() < 0 || v.Float() > 86400 {
		in.fail(v, "%s must be a number of seconds from 0 to 86400", v.Key)
		return nil
	}
	return &metav1.Duration{Duration: time.Duration(v.Float() * float64(time.Second))}
}
