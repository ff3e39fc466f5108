package embedded

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/pacer-lb/pacer/internal/core/rights"
	"github.com/pacer-lb/pacer/internal/store"
)

const (
	tokensFile    = "tokens.json"
	tokensVersion = 1
	maxTokens     = 1000
	// secretPrefix lets a scanner know a secret that has leaked.
	secretPrefix = "pacer_"
)

var (
	errTokenExists   = errors.New("a token has this name; revoke it first, or choose another name")
	errNoSuchToken   = errors.New("no token has this name; pacer token list shows them")
	errTooManyTokens = fmt.Errorf("there are %d tokens, which is the limit; revoke one first", maxTokens)
)

// tokens are the named tokens. They have a file of their own, so that putting back
// a copy of the database brings back none that was revoked.
type tokens struct {
	dir *dataDir
	// forPage says that the page takes them.
	forPage bool

	mu  sync.RWMutex
	all []*token
}

type token struct {
	store.Token
	// Hash needs no salt or stretching, as the secret is 130 random bits.
	Hash string `json:"sha256"`

	// valid ends when the token is revoked.
	valid  context.Context
	revoke context.CancelFunc
}

type savedTokens struct {
	Version int      `json:"version"`
	Tokens  []*token `json:"tokens"`
}

func openTokens(dir *dataDir) (*tokens, error) {
	all, err := readTokens(dir.file(tokensFile))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; put back a copy, or delete it to revoke every named token", dir.file(tokensFile), err)
	}
	return &tokens{dir: dir, all: all}, nil
}

func readTokens(path string) ([]*token, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var saved savedTokens
	if err := json.Unmarshal(text, &saved); err != nil {
		return nil, err
	}
	if saved.Version != tokensVersion {
		return nil, fmt.Errorf("it has version %d, and this pacer reads version %d", saved.Version, tokensVersion)
	}
	for _, t := range saved.Tokens {
		if t == nil || t.Check() != nil {
			return nil, errors.New("it holds a token that is not valid")
		}
		t.valid, t.revoke = context.WithCancel(context.Background())
	}
	return saved.Tokens, nil
}

func hashOf(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// find returns the token with this secret, or nil. The time that comparing hashes takes tells nothing of a secret.
func (ts *tokens) find(secret string) *token {
	hash := hashOf(secret)
	ts.mu.RLock()
	defer ts.mu.RUnlock()
	if i := slices.IndexFunc(ts.all, func(t *token) bool { return t.Hash == hash }); i >= 0 {
		return ts.all[i]
	}
	return nil
}

func (ts *tokens) list() []store.Token {
	ts.mu.RLock()
	defer ts.mu.RUnlock()
	listed := make([]store.Token, len(ts.all))
	for i, t := range ts.all {
		listed[i] = t.Token
	}
	slices.SortFunc(listed, func(a, b store.Token) int { return cmp.Compare(a.Name, b.Name) })
	return listed
}

func (ts *tokens) create(grant rights.Grant) (secret string, err error) {
	secret = secretPrefix + rand.Text()
	return secret, ts.add(grant, secret)
}

func (ts *tokens) add(grant rights.Grant, secret string) error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	switch {
	case ts.indexOf(grant.Name) >= 0:
		return errTokenExists
	case len(ts.all) >= maxTokens:
		return errTooManyTokens
	}
	t := &token{Token: store.Token{Grant: grant, Created: time.Now().UTC().Truncate(time.Second)}, Hash: hashOf(secret)}
	t.valid, t.revoke = context.WithCancel(context.Background())
	return ts.replace(append(slices.Clone(ts.all), t))
}

// remove revokes a token, and ends the requests that it has open.
func (ts *tokens) remove(name string) error {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	i := ts.indexOf(name)
	if i < 0 {
		return errNoSuchToken
	}
	// This comes first, so that a full disk cannot keep a stolen token working.
	ts.all[i].revoke()
	if err := ts.replace(slices.Delete(slices.Clone(ts.all), i, i+1)); err != nil {
		return fmt.Errorf("the token is refused only until pacer restarts, so revoke it again: %w", err)
	}
	return nil
}

func (ts *tokens) indexOf(name string) int {
	return slices.IndexFunc(ts.all, func(t *token) bool { return t.Name == name })
}

func (ts *tokens) replace(all []*token) error {
	text, err := json.Marshal(savedTokens{Version: tokensVersion, Tokens: all})
	if err != nil {
		return err
	}
	if err := ts.dir.write(tokensFile, text); err != nil {
		return fmt.Errorf("write %s: %w", tokensFile, err)
	}
	ts.all = all
	return nil
}
