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
	"github.com/pacer-lb/pacer/internal/document/appdoc"
)

// add gives a Rollout a Marathon app, whole, and keeps it unless there are errors.
func (p *parser) add(ro *v1alpha1.Rollout, app *appdoc.Value, errs []error) {
	// What Marathon itself answers has many fields besides, and always a version.
	for _, item := range app.Items {
		if err := appdoc.CheckKnown(item.Key); err != nil && app.Get("version") == nil {
			p.warn(item.Line, "%v", err)
		}
	}
	if a, ok := p.build(ro, plain(app).(object), app, append(errs, checkFields(app)...)); ok {
		p.apps = append(p.apps, a)
	}
}

// build checks a Rollout for an app that was written at from, and records its errors.
func (p *parser) build(ro *v1alpha1.Rollout, app object, from *appdoc.Value, errs []error) (_ App, ok bool) {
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

func (p *parser) complete(a App, app object, from *appdoc.Value) []error {
	ro := a.Rollout
	var err error
	if ro.Spec.App.Raw, err = json.Marshal(app); err != nil {
		return []error{err}
	}
	if _, err := strategy.Parse(ro.Spec.App.Raw); err != nil {
		return []error{appdoc.FaultAt(culprit(app, from, err).Line, "%v", err)}
	}
	if (app["cmd"] == nil || app["cmd"] == "") && app["args"] == nil && app["container"] == nil {
		return []error{fmt.Errorf("%s has no cmd, args or container", a.ID)}
	}
	if !(labels.Options{Prefixes: p.Prefixes}).InScope(a.ID) {
		return []error{fmt.Errorf("%s is not under any --rollout-prefix", a.ID)}
	}
	ro.APIVersion, ro.Kind, ro.Name = v1alpha1.GroupVersion.String(), "Rollout", cmp.Or(ro.Name, usualName(a.ID))
	ro.Spec.Method = cmp.Or(ro.Spec.Method, v1alpha1.MethodCrossover)
	metav1.SetMetaDataLabel(&ro.ObjectMeta, v1alpha1.AppFilesLabel, "true")
	metav1.SetMetaDataAnnotation(&ro.ObjectMeta, v1alpha1.FileAnnotation, p.name)
	if p.CheckLabels {
		if err := p.checkLabels(*ro, app); err != nil {
			return []error{appdoc.FaultAt(cmp.Or(from.Get("labels"), from).Line, "%v", err)}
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

// culprit returns the field that gives the same error by itself, or else the whole app.
func culprit(app object, from *appdoc.Value, err error) *appdoc.Value {
	for _, item := range from.Items {
		alone := object{"id": "/app"}
		alone[item.Key] = app[item.Key]
		data, _ := json.Marshal(alone) // It is a part of what was encoded before.
		if _, own := strategy.Parse(data); own != nil && own.Error() == err.Error() {
			return item
		}
	}
	return from
}
