package operator

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/internal/settings"
	"github.com/pacer-lb/pacer/internal/store"
	"github.com/pacer-lb/pacer/sources/marathon"
)

// Parts are what the page reads.
type Parts struct {
	Settings *settings.Run
	Manager  manager.Manager
	// Embedded is nil in a cluster.
	Embedded store.Embedded
	// Marathon is nil if none is followed.
	Marathon *marathon.Source
}

// PageSetup adds the page to a manager that has yet to start. It is handed in, as the page is a floor above.
type PageSetup func(context.Context, Parts) error

// WithPage has Run call setup, if the settings ask for a page.
func (o *Operator) WithPage(setup PageSetup) *Operator {
	o.page = setup
	return o
}

func (o *Operator) addPage(ctx context.Context, mgr manager.Manager) error {
	if o.page == nil || !o.settings.UI.Served() {
		return nil
	}
	return o.page(ctx, Parts{Settings: o.settings, Manager: mgr, Embedded: o.embedded, Marathon: o.source})
}
