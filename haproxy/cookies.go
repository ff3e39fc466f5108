package haproxy

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/pacer-lb/pacer/haproxy/conf"
	"github.com/pacer-lb/pacer/haproxy/socket"
)

// followCookies brings the worker's map up to a service's members. It comes before a server is added and can get a client.
func (l *liveServers) followCookies(ctx context.Context, s *conf.Service, live socket.Backend) error {
	if !s.Proxy.MapsCookies() {
		return nil
	}
	var file string
	l.state.with(func(st *state) { file = st.frame.CookieMap(s.Proxy) })
	have, err := l.client.Map(ctx, file)
	if socket.Refused(err) { // The worker is from before a reload that is due, which brings the map.
		return nil
	} else if err != nil {
		return err
	}
	return l.client.ChangeMap(ctx, file, have, cookiesOf(s, live))
}

func cookiesOf(s *conf.Service, live socket.Backend) conf.Cookies {
	cookies := conf.Cookies{}
	for _, server := range live {
		if _, stays := s.Member(server.Address); !stays && !server.Maint { // It serves until another has joined.
			cookies.Add(conf.Member{Address: server.Address, Host: server.Host}, server.Name)
		}
	}
	for _, m := range s.Members {
		running := m.Name()
		if server, ok := live[conf.ServerName(m.Address)]; ok {
			running = server.Name
		}
		cookies.Add(m, running)
	}
	return cookies
}

// cookieMaps holds, by path, the record that each map on disk was written from.
type cookieMaps map[string]*conf.Service

// write brings the maps that a file names up to date, and looks only at those whose service has changed.
func (c cookieMaps) write(file conf.File) error {
	for _, s := range file.Services {
		if !s.Proxy.MapsCookies() {
			continue
		}
		path := file.CookieMap(s.Proxy)
		if c[path] == s {
			continue
		}
		text := s.CookieMapText()
		if found, err := os.ReadFile(path); err != nil || !bytes.Equal(found, text) {
			if err := renameio.WriteFile(path, text, 0o644); err != nil {
				return err
			}
		}
		c[path] = s
	}
	return nil
}

// prune removes the maps that were not written for the latest reload.
func (c cookieMaps) prune(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); strings.HasSuffix(path, conf.CookieMapSuffix) && c[path] == nil {
			_ = os.Remove(path)
		}
	}
}
