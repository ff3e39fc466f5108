package appfile

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"

	"github.com/pacer-lb/pacer/internal/core/workload"
	"github.com/pacer-lb/pacer/internal/document"
	"github.com/pacer-lb/pacer/internal/document/bounded"
)

const maxGroupDepth = 64

// Listing collects apps to look at, not to deploy. A file may hold apps, pods, groups, lists and saved replies of Marathon.
type Listing struct {
	// Apps are in no order. One of the wrong shape has Err set, and an id may come more than once.
	Apps  []*workload.App
	size  bounded.JSON
	tasks workload.TaskCount
}

// Add reads one more file. The limits hold for all files together.
func (l *Listing) Add(name string, text []byte) error {
	l.size.Whole = workload.ListingSize
	// A group takes two levels, and an app some more.
	limits := document.Rules{MaxValues: 1_000_000, MaxDepth: 4 * maxGroupDepth, ManyJSON: true}
	if !document.IsYAML(name) {
		limits.MaxValues = 12_000_000 // A saved listing at its limit of bytes.
		if err := l.size.Count(text); err != nil {
			return document.InFile(name, err)
		}
	}
	var refusal error // It names its file already.
	limits.TakeFrom = "apps"
	limits.Take = func(item *document.Value) (bool, error) {
		if !path.IsAbs(item.Get("id").Str()) {
			return false, nil // Its group's id may be yet to come.
		}
		refusal = l.addValue(item, "/", 1)
		return true, refusal
	}
	docs, err := limits.Decode(name, text)
	if err != nil {
		return cmp.Or(refusal, document.InFile(name, err))
	}
	return l.addAll(docs, "/", 0)
}

func (l *Listing) addAll(values []*document.Value, parent string, depth int) error {
	for _, v := range values {
		if depth > 0 && v.Kind == document.Null {
			continue
		}
		if err := l.addValue(v, parent, depth); err != nil {
			return err
		}
	}
	return nil
}

// addValue collects the apps in a list, a group or an app. Relative ids are taken from parent.
func (l *Listing) addValue(v *document.Value, parent string, depth int) error {
	id := v.Get("id").Str()
	if !path.IsAbs(id) {
		id = path.Join(parent, id)
	}
	switch {
	case depth > maxGroupDepth:
		return v.Errorf("groups are nested deeper than the limit of %d", maxGroupDepth)
	case v.Kind == document.List:
		return l.addAll(v.Items, parent, depth+1)
	case v.Kind != document.Mapping:
		return v.Errorf("expected an app, a group or a list of them")
	case groupField(v) != nil:
		none := &document.Value{Kind: document.List}
		apps, groups := cmp.Or(v.Get("apps"), none), cmp.Or(v.Get("groups"), none)
		pods := cmp.Or(v.Get("pods"), none)
		if pods.Kind != document.List {
			return v.Errorf(`"pods" must be a list`)
		}
		if apps.Kind != document.List || groups.Kind != document.List {
			return v.Errorf(`"apps" and "groups" must be lists`)
		}
		return l.addAll(slices.Concat(apps.Items, pods.Items, groups.Items), id, depth+1)
	case v.Get("id").Str() != "":
		return l.addApp(v, workload.ParseAppID(id))
	case v.Get("app") != nil:
		return l.addValue(v.Get("app"), parent, depth+1)
	}
	return v.Errorf(`expected an app with an "id", or an object with "apps", "groups" or "app"`)
}

func (l *Listing) addApp(v *document.Value, id workload.AppID) error {
	data, err := json.Marshal(plain(v))
	if err == nil && document.IsYAML(v.File) { // Only now is it known what its aliases come to.
		err = l.size.Count(data)
	}
	if err = cmp.Or(err, (&bounded.JSON{Whole: workload.AppSize}).Count(data)); err != nil {
		return v.Errorf("%v", err)
	}
	decode := workload.DecodeApp
	if isPod(v) {
		decode = workload.DecodePod
	}
	app, err := decode(data)
	if err == nil {
		err = l.tasks.Add(app)
	}
	if err != nil {
		return v.Errorf("%v", err)
	}
	app.ID = id
	if !app.IsPod() && !isReply(v) {
		app.Warnings = warnings(v)
		app.AddImpliedPorts(cmp.Or(v.Get("ports"), v.Get("portDefinitions")) != nil)
	}
	if app.Err != nil {
		app.Err = v.Errorf("%v", app.Err)
	} else if errs := checkFields(v); len(errs) > 0 && !app.IsPod() {
		app.Err = document.InFile(v.File, errs[0])
	}
	l.Apps = append(l.Apps, app)
	return nil
}
