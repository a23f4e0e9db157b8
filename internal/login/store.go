// Package login keeps the OAuth tokens of saved routes, and puts them on requests.
// Getting the first token is agentctl's job, so that no proxy carries that code.
package login

import (
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"golang.org/x/oauth2"

	"github.com/agentgate-mcp/agentgate/internal/atomicfile"
	"github.com/agentgate-mcp/agentgate/internal/home"
	"github.com/agentgate-mcp/agentgate/internal/lockfile"
)

const (
	// RequestLimit bounds each request to an authorization server.
	RequestLimit = 30 * time.Second
	// A token is renewed this long before it expires, or halfway if it is short-lived.
	renewalMargin = time.Minute
	lockInterval  = 10 * time.Millisecond
)

// The states of a login, as people are shown them.
const (
	StateNone   = "none"
	StateActive = "active"
	StateNeeded = "needed"
)

// Login is all that is remembered about access to one server.
type Login struct {
	Client Client `json:"client,omitzero"`
	Tokens Tokens `json:"tokens,omitzero"`
	// Needed is set once the server has refused what is here.
	Needed bool `json:"needed,omitzero"`
	// Challenge is that refusal's WWW-Authenticate header, which may name more scopes.
	Challenge string `json:"challenge,omitzero"`
}

// Client is how AgentGate is known to an authorization server.
type Client struct {
	ID     string `json:"id"`
	Secret string `json:"secret,omitzero"`
	// Preconfigured is set if a person registered the client. The next login uses it again.
	Preconfigured bool             `json:"preconfigured,omitzero"`
	AuthStyle     oauth2.AuthStyle `json:"auth_style"`
	RedirectURL   string           `json:"redirect_url"`
	Issuer        string           `json:"issuer,omitzero"`
	TokenURL      string           `json:"token_url"`
	RevocationURL string           `json:"revocation_url,omitzero"`
	Resource      string           `json:"resource"`
	Scopes        []string         `json:"scopes,omitempty"`
	// MetadataURL is where the server said that its metadata is. A later challenge may not say.
	MetadataURL string `json:"metadata_url,omitzero"`
}

// Tokens are what an authorization server has issued.
type Tokens struct {
	Access  string `json:"access"`
	Refresh string `json:"refresh,omitzero"`
	// Both times are zero if the server named no lifetime.
	Renew  time.Time `json:"renew,omitzero"`
	Expiry time.Time `json:"expiry,omitzero"`
}

// Issued notes a token that has just arrived.
func Issued(token *oauth2.Token) Tokens {
	tokens := Tokens{Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry}
	if !token.Expiry.IsZero() {
		tokens.Renew = token.Expiry.Add(-min(renewalMargin, time.Until(token.Expiry)/2))
	}
	return tokens
}

func (t Tokens) same(other Tokens) bool {
	return t.Access == other.Access && t.Refresh == other.Refresh && t.Expiry.Equal(other.Expiry)
}

// State is one of the State constants.
func (l Login) State() string {
	switch {
	case l.Needed:
		return StateNeeded
	case l.Tokens.Access != "":
		return StateActive
	}
	return StateNone
}

// Store is the file that holds one server's login.
type Store struct{ Path string }

// For returns the store of an upstream URL. All saved routes to that URL share it.
func For(dir home.Dir, upstream string) Store {
	digest := sha256.Sum256([]byte(upstream))
	return Store{filepath.Join(dir.Logins(), fmt.Sprintf("%x.json", digest[:16]))}
}

// Read needs no lock, since the file is replaced whole. A damaged file reads as a
// login that is needed: a new one is the only repair.
func (s Store) Read() (Login, error) {
	var login Login
	content, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return login, nil
	}
	if err == nil && json.Unmarshal(content, &login) != nil {
		return Login{Needed: true}, nil
	}
	return login, err
}

// Update changes the login, one process at a time. If change fails, nothing is written.
func (s Store) Update(ctx context.Context, change func(*Login) error) (Login, error) {
	lock, err := s.lock(ctx)
	if err != nil {
		return Login{}, err
	}
	defer lock.Close()
	login, err := s.Read()
	if err != nil {
		return login, err
	}
	before := login
	if err := change(&login); err != nil || reflect.DeepEqual(before, login) {
		return login, err
	}
	content, err := json.Marshal(login, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return login, err
	}
	return login, atomicfile.Write(s.Path, content, 0o600)
}

// lock waits for as long as another process may take to renew a token.
func (s Store) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, RequestLimit+5*time.Second)
	defer cancel()
	for {
		lock, err := lockfile.Try(s.Path + ".lock")
		if !errors.Is(err, lockfile.ErrHeld) {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, errors.New("another process is changing the login, and has not finished")
		case <-time.After(lockInterval):
		}
	}
}

// Take deletes the login and returns it, for the caller to revoke. It waits for a
// renewal that is under way, which would otherwise bring the file back.
func (s Store) Take(ctx context.Context) (Login, error) {
	if _, err := os.Lstat(s.Path); errors.Is(err, fs.ErrNotExist) {
		return Login{}, nil
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return Login{}, err
	}
	defer lock.Close()
	login, err := s.Read()
	if err != nil {
		return login, err
	}
	return login, os.RemoveAll(s.Path)
}
