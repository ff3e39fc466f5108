package settings

import "github.com/pacer-lb/pacer/internal/notify"

// Notify says where news of rollouts goes.
type Notify struct{ Webhook notify.Webhook }

func (n *Notify) declare(s *Set) {
	s.section = "Rollouts"
	s.text(&n.Webhook.URL, "notify-url", "",
		"post starts, promotions, rollbacks and stalls to this Slack webhook `URL`; prefer --notify-url-file, as it is a secret")
	s.text(&n.Webhook.File, "notify-url-file", "", "`file` whose first line is that URL").alternative = "notify-url"
}

// Validate implements Group.
func (n *Notify) Validate() error {
	if !n.Webhook.Given() {
		return nil
	}
	_, err := n.Webhook.Address()
	if n.Webhook.File != "" {
		return named("notify-url-file", err)
	}
	return named("notify-url", err)
}
