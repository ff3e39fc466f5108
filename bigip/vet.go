package bigip

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/balancer"
)

var (
	// likelyProfiles are tried before the many other types of ltm/profile.
	likelyProfiles = []icontrol.Kind{"ltm/profile/tcp", "ltm/profile/http", "ltm/profile/client-ssl", "ltm/profile/server-ssl"}
	// moduleProfiles belong to modules that a device may lack, or that pacer's user may not see.
	moduleProfiles = []icontrol.Kind{
		"apm/profile/access", "apm/profile/connectivity", "security/dos/profile", "security/bot-defense/profile", "security/http/profile",
	}
	// likeVLANs may stand where a VLAN does.
	likeVLANs = []icontrol.Kind{"net/vlan-group", "net/tunnels/tunnel"}
)

// reference is an object that settings name and pacer does not make. A path does not say which kind it is.
type reference struct {
	noun, path string
	kinds      []icontrol.Kind
	// family, if set, is searched after kinds.
	family icontrol.Family
}

// Vet plans the settings against the model, and looks up what they refer to.
func (d *driver) Vet(ctx context.Context, svc *balancer.Service) error {
	d.mu.Lock()
	verified := d.model != nil
	d.mu.Unlock()
	if !verified {
		return errors.New("the device has not been read yet")
	}
	if err := d.readForVet(ctx, svc); err != nil {
		return classify(err)
	}
	references, err := d.vetPlan(svc)
	if err != nil {
		return err
	}
	partition := svc.Settings.BigIP.Partition
	for _, ref := range references {
		if !usableFrom(partition, ref.path) {
			return balancer.Refuse(v1alpha1.ReasonRefused, "the partition %s cannot use the %s %s", partition, ref.noun, ref.path)
		}
		found, err := d.find(ctx, ref)
		if err != nil {
			return classify(err)
		}
		if found {
			continue
		}
		// A device whose configuration daemon is restarting finds nothing at all.
		if _, err := d.client.Partition(ctx, partition); err != nil {
			return classify(err)
		}
		return balancer.Refuse(v1alpha1.ReasonRefused, "the %s %s does not exist", ref.noun, ref.path)
	}
	return nil
}

// readForVet reads the profiles, if the plan depends on them.
func (d *driver) readForVet(ctx context.Context, svc *balancer.Service) error {
	if !desiredFrom(svc.Settings, false).needsProfiles() {
		return nil
	}
	if err := d.writer.take(ctx, "the service "+svc.Name); err != nil {
		return err
	}
	defer d.writer.release()
	return d.rereadProfiles(ctx)
}

func (d *driver) vetPlan(svc *balancer.Service) ([]reference, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := newWant(svc, d.config.Partitions)
	if w.desired == nil {
		return nil, nil
	}
	p := d.planner(w).make()
	holder := d.claims.wants[p.blockedBy]
	sibling := holder != nil && holder.Group == svc.Group
	if p.refusal != nil && p.refusal.Reason != v1alpha1.ReasonProgressing && !sibling {
		return nil, p.refusal
	}
	return slices.DeleteFunc(referencesOf(w.desired, svc.Settings), d.model.hasProfile), nil
}

func referencesOf(d *desired, s *v1alpha1.Settings) (all []reference) {
	add := func(noun string, family icontrol.Family, kinds []icontrol.Kind, paths ...string) {
		for _, path := range paths {
			if strings.HasPrefix(path, "/") { // What a bare name stands for is the device's to decide.
				all = append(all, reference{noun: noun, path: path, kinds: kinds, family: family})
			}
		}
	}
	if d.iapp != nil {
		add("iApp template", "", []icontrol.Kind{icontrol.IAppTemplates}, d.iapp.Template)
		return all
	}
	add("monitor", icontrol.Monitors, monitorKinds, texts(s.BigIP.Monitors)...)
	if v := d.virtual; v != nil {
		profiles := paths(v.profiles)
		for _, c := range v.children {
			profiles[slices.Index(profiles, c.path)] = c.fields.DefaultsFrom
		}
		add("profile", icontrol.Profiles, likelyProfiles, profiles...)
		add("persistence profile", icontrol.Persistences, nil, v.persist)
		add("VLAN", "", []icontrol.Kind{icontrol.VLANs}, v.vlans...)
		add("iRule", "", []icontrol.Kind{icontrol.Rules}, v.rules...)
		add("SNAT pool", "", []icontrol.Kind{icontrol.SNATPools}, v.snat.Pool)
	}
	return all
}

// hasProfile reports whether a virtual server already uses the profile, which shows that it exists whatever its type.
func (m *model) hasProfile(ref reference) bool {
	if ref.family != icontrol.Profiles || partitionOf(ref.path) != sharedPartition {
		return false
	}
	for _, obj := range m.objects {
		if virtual, ok := obj.(*icontrol.Virtual); ok && slices.Contains(paths(virtual.ProfilesReference.Items), ref.path) {
			return true
		}
	}
	return false
}

func (d *driver) find(ctx context.Context, ref reference) (bool, error) {
	inModule := func(kind icontrol.Kind) bool { return d.client.ExistsInModule(ctx, kind, ref.path) }
	found, err := d.findAmong(ctx, ref.kinds, ref.path)
	if !found && err == nil && slices.Contains(ref.kinds, icontrol.VLANs) {
		return slices.ContainsFunc(likeVLANs, inModule), nil
	}
	if found || err != nil || ref.family == "" {
		return found, err
	}
	kinds, err := d.client.Kinds(ctx, ref.family)
	if err != nil {
		return false, err
	}
	found, err = d.findAmong(ctx, kinds, ref.path)
	if found || err != nil || ref.family != icontrol.Profiles {
		return found, err
	}
	return slices.ContainsFunc(moduleProfiles, inModule), nil
}

func (d *driver) findAmong(ctx context.Context, kinds []icontrol.Kind, path string) (bool, error) {
	for _, kind := range kinds {
		if found, err := d.client.Exists(ctx, kind, path); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
