package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/pacer-lb/pacer/internal/core/templates"
	"github.com/pacer-lb/pacer/internal/document/textfile"
)

// templatePrefix begins the name of a template's variable, and of its file.
const templatePrefix = "HAPROXY_"

// templateDirs are where marathon-lb's templates are found. Each wins over those before it.
func (m *MarathonLB) templateDirs() []string {
	if !m.inContainer() && m.Mode != ModeDry {
		return []string{"templates"}
	}
	dirs := []string{"/marathon-lb/templates", "templates"}
	if sandbox := os.Getenv("MESOS_SANDBOX"); sandbox != "" {
		dirs = append(dirs, filepath.Join(sandbox, "templates"))
	}
	return dirs
}

// readTemplates finds the templates that apply to all apps. One may be a guard, so one that cannot be read stops the start.
func (r *Run) readTemplates() error {
	m, layout := &r.MarathonLB, &r.HAProxy.Layout.config
	texts := map[string]string{}
	for _, dir := range m.templateDirs() {
		if err := m.readTemplateDir(dir, texts); err != nil {
			return fmt.Errorf("marathon-lb's templates: %w", err)
		}
	}
	for _, name := range templates.SiteNames() {
		if text := os.Getenv(templatePrefix + name); text != "" {
			texts[name] = unescape.Replace(text)
		}
	}
	if _, hasHead := texts["HEAD"]; hasHead && layout.Template != "" {
		return errors.New("set only one of --haproxy-template and the template HAPROXY_HEAD")
	}
	site, err := templates.ReadSite(texts, os.Getenv("HAPROXY_GLOBAL_DEFAULT_OPTIONS"), layout.BaseTemplate())
	layout.Site = site
	r.Labels.Templates = site.Apps
	m.Warnings = append(m.Warnings, site.Warnings...)
	return err
}

func (m *MarathonLB) readTemplateDir(dir string, texts map[string]string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return unreadableTemplateDir(dir, err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		name, prefixed := strings.CutPrefix(entry.Name(), templatePrefix)
		if prefixed && slices.Contains(templates.SiteNames(), name) {
			text, err := textfile.Read(path, textfile.SmallLimit)
			if err != nil {
				return err
			}
			texts[name] = string(text)
		} else if strings.HasPrefix(strings.ToUpper(entry.Name()), templatePrefix) {
			m.Warnings = append(m.Warnings, fmt.Sprintf("%q is not read, as no template has that name", path))
		}
	}
	return nil
}

// unreadableTemplateDir names the folder in full, as the user may not know that pacer looks in the working directory.
func unreadableTemplateDir(dir string, err error) error {
	const why = "a template there may be a guard"
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	if filepath.IsAbs(dir) {
		return fmt.Errorf("user %d cannot list %s (%w), and %s: make it a folder that this user can read", os.Geteuid(), dir, err, why)
	}
	// Unlike os.Getwd, this needs no right to the directory.
	working, _ := unix.Getwd()
	return fmt.Errorf("user %d cannot look for %s/ in the working directory %s (%w), and %s: "+
		"let this user read both, or start pacer in another directory", os.Geteuid(), dir, working, err, why)
}
