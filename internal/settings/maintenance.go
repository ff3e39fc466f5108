package settings

import (
	"errors"
	"time"

	"github.com/pacer-lb/pacer/internal/version"
	"github.com/pacer-lb/pacer/sources/marathon"
	"github.com/pacer-lb/pacer/sources/mesos"
)

// Maintenance says how hosts are cleared.
type Maintenance struct {
	Mesos        mesos.Config
	PollInterval time.Duration
	Lead         time.Duration
	// Prefixes name the apps without a Rollout that may be moved. None means none.
	Prefixes     []string
	DrainTimeout time.Duration
}

func (m *Maintenance) declare(s *Set) {
	s.section = "Maintenance"
	s.list(&m.Mesos.URLs, "mesos", "`URL` of a Mesos master, whose maintenance schedule pacer follows; give each master")
	s.text(&m.Mesos.CredentialFile, "mesos-auth-credential-file", "",
		"`file` holding principal:secret for Mesos; without it the DC/OS settings apply")
	s.text(&m.Mesos.CACertFile, "mesos-ca-cert", "", "PEM `file` of the CAs to trust for Mesos")
	s.toggle(&m.Mesos.InsecureSkipVerify, "mesos-insecure-skip-verify", false, "do not verify Mesos's certificate")
	s.duration(&m.PollInterval, "mesos-poll-interval", 30*time.Second, 100*time.Millisecond,
		"time between reads of the maintenance schedule")
	s.duration(&m.Lead, "maintenance-lead", time.Hour, 0, "how long before a host's window its tasks begin to move")
	s.list(&m.Prefixes, "evacuate-prefix",
		"also move apps that have no Rollout under this `path`, such as /shop or /, by scaling them; repeats")
	s.duration(&m.DrainTimeout, "evacuate-drain-timeout", 5*time.Minute, time.Second,
		"how long such an app's task may stay busy once drained, before it is killed")
}

// Asked reports whether a flag depends on Evacuations, so that a cluster must know the kind.
func (m *Maintenance) Asked() bool { return len(m.Mesos.URLs)+len(m.Prefixes) > 0 }

// Mesos returns a client for Mesos, which shares a DC/OS login with Marathon's.
func (r *Run) Mesos(login *marathon.Client) (*mesos.Client, error) {
	config := r.Maintenance.Mesos
	config.UserAgent = "pacer/" + version.String()
	// A DC/OS token is good for the whole cluster. Marathon's own password is not for Mesos.
	if r.MarathonAuth.client.CredentialFile == "" {
		config.Login = login.Credentials()
	}
	return mesos.NewClient(config)
}

// Validate implements Group.
func (m *Maintenance) Validate() error {
	if err := validPrefixes("evacuate-prefix", m.Prefixes); err != nil {
		return err
	}
	switch {
	case m.Mesos.CACertFile != "" && m.Mesos.InsecureSkipVerify:
		return errors.New("set only one of --mesos-ca-cert and --mesos-insecure-skip-verify")
	case len(m.Mesos.URLs) > 0:
		_, err := mesos.NewClient(m.Mesos)
		return err
	case m.Mesos.CredentialFile != "" || m.Mesos.CACertFile != "":
		return missing("mesos")
	}
	return nil
}
