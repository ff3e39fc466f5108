package appfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/core/labels"
	"github.com/pacer-lb/pacer/internal/core/strategy"
	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document"
)

// add gives a Rollout a Marathon app, whole, and keeps it unless there are errors.
func (p *parser) add(ro *v1alpha1.Rollout, app *document.Value, errs []error) {
	if isPod(app) {
		p.leaveOut(string(workload.ParseAppID(app.Get("id").Str())), Error, app.Line, strategy.ErrPod)
		return
	}
	for _, item := range unknownFields(app) {
		p.warn(item.Line, unknownField, item.Key)
	}
	if a, ok := p.build(ro, plain(app).(object), app, append(errs, checkFields(app)...)); ok {
		p.apps = append(p.apps, a)
	}
}

// build checks a Rollout for an app that was written at from, and records its errors.
func (p *parser) build(ro *v1alpha1.Rollout, app object, from *document.Value, errs []error) (_ App, ok bool) {
	a := App{File: p.name, Line: from.Line, Rollout: ro, Named: ro.Name != "", Instance: isInstanceFile(p.name)}
	if id, _ := app["id"].(string); id != "" {
		a.ID = string(workload.ParseAppID(id))
	}
	if len(errs) == 0 {
		errs = p.complete(a, app, from)
	}
	p.leaveOut(a.ID, Error, from.Line, errs...)
	return a, len(errs) == 0
}

func (p *parser) complete(a App, app object, from *document.Value) []error {
	ro := a.Rollout
	definition, err := define(app, from)
	if err != nil {
		return []error{err}
	}
	ro.Spec.App.Raw = definition.JSON
	if (app["cmd"] == nil || app["cmd"] == "") && app["args"] == nil && app["container"] == nil {
		return []error{fmt.Errorf("%s has no cmd, args or container", a.ID)}
	}
	if !(labels.Options{Prefixes: p.Prefixes}).InScope(a.ID) {
		return []error{fmt.Errorf("%s is not under any --rollout-prefix", a.ID)}
	}
	ro.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Rollout"))
	ro.Name = cmp.Or(ro.Name, usualName(a.ID))
	ro.Spec.Method = cmp.Or(ro.Spec.Method, v1alpha1.MethodCrossover)
	metav1.SetMetaDataLabel(&ro.ObjectMeta, v1alpha1.AppFilesLabel, "true")
	metav1.SetMetaDataAnnotation(&ro.ObjectMeta, v1alpha1.FileAnnotation, p.name)
	if p.CheckLabels {
		if err := p.checkLabels(*ro, app); err != nil {
			return []error{document.FaultAt(cmp.Or(from.Get("labels"), from).Line, "%v", err)}
		}
	}
	return nil
}

// checkLabels takes whichever load balancers the app asks for to exist.
func (p *parser) checkLabels(ro v1alpha1.Rollout, app object) error {
	merged := struct{ Labels object }{object{}}
	if p.Defaults != nil {
		ro.Status.Defaults = &v1alpha1.DefaultsStatus{Taken: &runtime.RawExtension{Raw: p.Defaults}}
		if err := json.Unmarshal(p.Defaults, &merged); err != nil {
			return err
		}
	}
	own, _ := app["labels"].(object)
	maps.Copy(merged.Labels, own)
	var opts strategy.Options
	if partition, ok := merged.Labels["F5_PARTITION"].(string); ok {
		opts.Labels.Partitions = []string{partition}
	}
	if groups, ok := merged.Labels["HAPROXY_GROUP"].(string); ok {
		opts.Labels.HAProxyGroups = strings.Split(groups, ",")
	}
	_, err := strategy.PreviewOf(&ro, opts, time.Time{})
	return err
}
