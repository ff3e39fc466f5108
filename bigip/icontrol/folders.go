package icontrol

import "slices"

// eitherSpelling sends writes that may name members in a subfolder. Whether a device wants the folder as
// subPath or as part of the name is not confirmed, so a refusal has the other form tried, and kept if it works.
func (c *Client) eitherSpelling(writes []Write, send func([]Write) error) error {
	if !slices.ContainsFunc(writes, Write.namesFolder) {
		return send(writes)
	}
	first, second := writes, slices.Clone(writes)
	for i := range second {
		second[i].Body = withFolderInName(second[i].Body)
	}
	inName := c.folderInName.Load()
	if inName {
		first, second = second, first
	}
	err := send(first)
	if !Refused(err) {
		return err
	}
	other := send(second)
	if Refused(other) {
		return err
	}
	if other == nil {
		c.folderInName.Store(!inName)
	}
	return other
}

func (w Write) namesFolder() bool {
	switch body := w.Body.(type) {
	case *Member:
		return body.SubPath != ""
	case *Pool:
		return slices.ContainsFunc(body.Members, func(m Member) bool { return m.SubPath != "" })
	}
	return false
}

func withFolderInName(body Object) Object {
	switch body := body.(type) {
	case *Member:
		return new(body.withFolderInName())
	case *Pool:
		pool := *body
		pool.Members = slices.Clone(body.Members)
		for i, m := range pool.Members {
			pool.Members[i] = m.withFolderInName()
		}
		return &pool
	}
	return body
}

func (m Member) withFolderInName() Member {
	if m.SubPath != "" {
		m.Name, m.Partition, m.SubPath = m.Path(), "", ""
	}
	return m
}
