// Package login gives the linked controllers credentials that log in to the fake
// as the identity they were asked for, so that a login can fail or be refused.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/tidwall/gjson"

	"github.com/azsim/azsim/controllers/credential"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/harness"
)

// Credentials returns a process's factory. With real Azure every identity gets
// the run's one credential: a manifest's secrets are never sent there.
func Credentials(w *harness.World, p *harness.Process) credential.Factory {
	if w.Azure() == nil {
		return credential.Fixed(p.AzureCredential())
	}
	return func(identity credential.Identity) (azcore.TokenCredential, error) {
		identity.TenantID, identity.ClientID = cmp.Or(identity.TenantID, fakearm.Tenant), cmp.Or(identity.ClientID, p.Name())
		return &grant{identity: identity, transport: p.AzureOptions().Transport}, nil
	}
}

// A grant is the client credentials grant of one identity. The SDK keeps each token until it is about to expire.
type grant struct {
	identity  credential.Identity
	transport policy.Transporter

	// A failure stands for a second, or for its Retry-After. The reconciles that
	// waited for that login would otherwise race to be the one that tries again.
	mu        sync.Mutex
	failure   error
	notBefore time.Time
}

// GetToken implements [azcore.TokenCredential].
func (g *grant) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if err := g.recentFailure(); err != nil {
		return azcore.AccessToken{}, err
	}
	token, wait, err := g.request(ctx, options.Scopes)
	if err != nil {
		err = fmt.Errorf("logging in as client %s: %w", g.identity.ClientID, err)
		g.mu.Lock()
		defer g.mu.Unlock()
		g.failure, g.notBefore = err, time.Now().Add(max(wait, time.Second))
	}
	return token, err
}

func (g *grant) recentFailure() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Now().Before(g.notBefore) {
		return g.failure
	}
	return nil
}

func (g *grant) request(ctx context.Context, scopes []string) (token azcore.AccessToken, wait time.Duration, err error) {
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {g.identity.ClientID}, "scope": {strings.Join(scopes, " ")}}
	if g.identity.Type == "ServicePrincipal" || g.identity.Type == "ManualServicePrincipal" {
		form.Set("client_secret", g.identity.Secret)
	} else {
		form.Set("client_assertion", "stand-in") // for a certificate, a federated token or a managed identity
	}
	address := "https://login.microsoftonline.com/" + url.PathEscape(g.identity.TenantID) + "/oauth2/v2.0/token"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return token, 0, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	reply, err := g.transport.Do(request)
	if err != nil {
		return token, 0, err
	}
	body, err := io.ReadAll(reply.Body)
	if err = errors.Join(err, reply.Body.Close()); err != nil {
		return token, 0, err
	}
	answer := gjson.ParseBytes(body)
	if reply.StatusCode != http.StatusOK {
		seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After")) // none means no wait
		return token, time.Duration(seconds) * time.Second, fmt.Errorf("%d %s: %s", reply.StatusCode,
			answer.Get("[error.code,error].0"), answer.Get("[error_description,error.message].0"))
	}
	life := time.Duration(answer.Get("expires_in").Int()) * time.Second
	return azcore.AccessToken{Token: answer.Get("access_token").Str, ExpiresOn: time.Now().Add(life)}, 0, nil
}
