package store

import (
	"time"

	"github.com/pacer-lb/pacer/internal/core/rights"
)

// TokensPath is where the embedded store lists (GET) and makes (POST) named tokens. DELETE below it revokes one.
const TokensPath = "/pacer/tokens"

// Token describes a named token. It does not hold the secret.
type Token struct {
	rights.Grant
	Created time.Time `json:"created"`
}

// IssuedToken is the reply to a POST, and the only place where the secret ever is.
type IssuedToken struct {
	Kubeconfig string `json:"kubeconfig"`
}
