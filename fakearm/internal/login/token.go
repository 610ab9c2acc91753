// Package login is the little of Microsoft Entra that a client of Resource
// Manager needs: discovery, the client credentials grant, and bearer tokens.
package login

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/azsim/azsim/fakearm/internal/cloud"
	"github.com/azsim/azsim/fakearm/internal/doc"
)

// Lifetime is how long a token from the token endpoint lasts.
const Lifetime = time.Hour

// Authority issues and checks tokens. It keeps no record of them, and is safe
// for concurrent use.
type Authority struct {
	key     []byte
	secrets sync.Map // of strings, by client ID
	now     func() time.Time
	// last spares a busy client the cost of a signature on every request.
	last atomic.Pointer[claims]
}

type claims struct {
	token     string
	Principal string `json:"appid"`
	// Expires is in Unix seconds; zero means never.
	Expires int64 `json:"exp"`
}

// New returns an authority that signs with key, and knows some clients' secrets.
func New(key []byte, secrets map[string]string, now func() time.Time) *Authority {
	a := &Authority{key: key, now: now}
	for client, secret := range secrets {
		a.SetSecret(client, secret)
	}
	return a
}

// SetSecret replaces a client's secret.
func (a *Authority) SetSecret(client, secret string) { a.secrets.Store(client, secret) }

var encode = base64.RawURLEncoding.EncodeToString

// Issue returns a JSON web token. With a zero time it never expires.
func (a *Authority) Issue(principal string, expires time.Time) string {
	payload := doc.Object{"appid": principal, "oid": principal, "tid": cloud.Tenant}
	if !expires.IsZero() {
		payload["exp"] = int(expires.Unix())
	}
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(payload.JSON())
	return signed + "." + a.sign(signed)
}

func (a *Authority) sign(text string) string {
	mac := hmac.New(sha256.New, a.key)
	mac.Write([]byte(text))
	return encode(mac.Sum(nil))
}

func (a *Authority) verify(token string) *claims {
	if last := a.last.Load(); last != nil && last.token == token {
		return last
	}
	parts := strings.SplitN(token, ".", 3)
	if len(parts) != 3 || !hmac.Equal([]byte(parts[2]), []byte(a.sign(parts[0]+"."+parts[1]))) {
		return nil
	}
	found := &claims{token: token}
	if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err != nil || json.Unmarshal(payload, found) != nil {
		return nil
	}
	a.last.Store(found)
	return found
}

// Authenticate returns the principal that an Authorization header stands for.
func (a *Authority) Authenticate(header string) (string, *cloud.Error) {
	refuse := func(code, format string, args ...any) (string, *cloud.Error) {
		return "", cloud.Errorf(http.StatusUnauthorized, code, format, args...).FromGateway()
	}
	scheme, token, _ := strings.Cut(header, " ")
	switch {
	case header == "":
		return refuse("AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing.")
	case !strings.EqualFold(scheme, "Bearer") || token == "":
		return refuse("AuthenticationFailedInvalidHeader",
			"Authentication failed. The 'Authorization' header is provided in an invalid format.")
	}
	found := a.verify(token)
	if found == nil {
		return refuse("InvalidAuthenticationToken", "The access token is invalid.")
	}
	if found.Expires != 0 && a.now().Unix() >= found.Expires {
		const layout = "1/2/2006 3:04:05 PM"
		return refuse("ExpiredAuthenticationToken", "The access token expiry UTC time '%s' is earlier than current UTC time '%s'.",
			time.Unix(found.Expires, 0).UTC().Format(layout), a.now().UTC().Format(layout))
	}
	return found.Principal, nil
}
