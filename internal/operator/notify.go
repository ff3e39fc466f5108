package operator

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/pacer-lb/pacer/internal/notify"
)

// addNotifier returns the function that takes news of rollouts, or nil if there is no webhook.
func (o *Operator) addNotifier(mgr manager.Manager) (send func(line string), _ error) {
	webhook := o.settings.Notify.Webhook
	if !webhook.Given() {
		return nil, nil
	}
	sender := notify.NewSender(webhook, mgr.GetLogger().WithName("notify"))
	return sender.Send, mgr.Add(sender)
}
