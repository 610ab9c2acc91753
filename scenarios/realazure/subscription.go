// Package realazure lets a scenario run against a real subscription without
// harming it.
//
// A scenario is first rehearsed against the fake, which gives a [Plan] for the
// user to confirm. During the run, all traffic passes a transport that gives the
// plan's resource groups unique names and tags, and refuses any write elsewhere.
// Controllers and scripts see only the names that they chose, so the trace of a
// real run lines up with a simulated one. Afterwards the groups are deleted.
package realazure

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/azsim/azsim/internal/input"
)

// The limits of a run, unless the user sets others.
const (
	DefaultMaxInstances = 10
	DefaultMaxTime      = time.Hour
)

// Options say where runs go, and what they may use.
type Options struct {
	Subscription string
	// Credential is one of [Credentials]. Empty means the first that Variables
	// configure, and never managed identity.
	Credential string
	// Variables gives the AZURE_* settings. Nothing else is consulted for them.
	Variables    input.Lookup
	MaxInstances int           // zero means DefaultMaxInstances
	MaxTime      time.Duration // for each scenario; zero means DefaultMaxTime
}

// Subscription is a subscription and the means to reach it.
type Subscription struct {
	options    Options
	endpoint   *url.URL
	cloud      cloud.Configuration
	transport  http.RoundTripper
	credential azcore.TokenCredential
	login      string // how, in words
	groups     *armresources.ResourceGroupsClient
	resources  *armresources.Client
}

var guid = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Open checks the settings and sends no request. Every error is an *input.Error.
func Open(options Options) (*Subscription, error) {
	options.MaxInstances = cmp.Or(options.MaxInstances, DefaultMaxInstances)
	options.MaxTime = cmp.Or(options.MaxTime, DefaultMaxTime)
	s := &Subscription{options: options}
	if err := s.open(); err != nil {
		return nil, &input.Error{Cause: err}
	}
	return s, nil
}

func (s *Subscription) open() (err error) {
	if !guid.MatchString(s.options.Subscription) {
		return fmt.Errorf("the subscription must be given by its ID, a GUID, and %q is not one", s.options.Subscription)
	}
	if err := s.chooseCloud(); err != nil {
		return err
	}
	if s.transport, err = newTransport(s.variable("SIM_CA_FILE")); err != nil {
		return err
	}
	if err := s.chooseCredential(); err != nil {
		return err
	}
	options := &arm.ClientOptions{ClientOptions: s.clientOptions(), DisableRPRegistration: true}
	if s.groups, err = armresources.NewResourceGroupsClient(s.options.Subscription, s.credential, options); err != nil {
		return err
	}
	s.resources, err = armresources.NewClient(s.options.Subscription, s.credential, options)
	return err
}

func (s *Subscription) variable(name string) string {
	value, _ := input.Overlay(nil, s.options.Variables)(name)
	return value
}

func (s *Subscription) clientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{Cloud: s.cloud, Transport: &http.Client{Transport: s.transport}}
}

// String names the subscription, its endpoint and the login.
func (s *Subscription) String() string {
	return fmt.Sprintf("subscription %s at %s, using %s", s.options.Subscription, s.endpoint.Host, s.login)
}

// chooseCloud lets either address stand for a well-known cloud. Any other cloud
// needs both, or a secret meant for it would be sent to the public one.
func (s *Subscription) chooseCloud() error {
	const endpointName, authorityName = "AZURE_RESOURCE_MANAGER_ENDPOINT", "AZURE_AUTHORITY_HOST"
	endpoint, authority, audience := s.variable(endpointName), s.variable(authorityName), s.variable("AZURE_RESOURCE_MANAGER_AUDIENCE")
	fits := func(given, known string) bool {
		return given == "" || strings.EqualFold(strings.TrimRight(given, "/"), strings.TrimRight(known, "/"))
	}
	for _, known := range knownClouds {
		if service := known.Services[cloud.ResourceManager]; fits(endpoint, service.Endpoint) && fits(authority, known.ActiveDirectoryAuthorityHost) {
			endpoint, authority, audience = service.Endpoint, known.ActiveDirectoryAuthorityHost, cmp.Or(audience, service.Audience)
			break
		}
	}
	if endpoint == "" || authority == "" {
		return fmt.Errorf("a cloud other than the public, US Government or China one needs both %s and %s", endpointName, authorityName)
	}
	var err error
	if _, err = httpsURL(authorityName, authority); err != nil {
		return err
	}
	if s.endpoint, err = httpsURL(endpointName, endpoint); err != nil {
		return err
	}
	s.cloud = cloud.Configuration{
		ActiveDirectoryAuthorityHost: authority,
		Services:                     map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: {Endpoint: endpoint, Audience: cmp.Or(audience, endpoint)}},
	}
	return nil
}

var knownClouds = []cloud.Configuration{cloud.AzurePublic, cloud.AzureGovernment, cloud.AzureChina}

func httpsURL(name, value string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" && name != "AZURE_AUTHORITY_HOST" {
		return nil, fmt.Errorf("%s must have the form https://HOST[:PORT]", name)
	}
	return u, nil
}

// newTransport does not use http.DefaultTransport, which a run replaces.
func newTransport(caFile string) (http.RoundTripper, error) {
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		TLSHandshakeTimeout:   20 * time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
		IdleConnTimeout:       time.Minute,
		MaxIdleConnsPerHost:   16,
	}
	if caFile == "" {
		return transport, nil
	}
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("SIM_CA_FILE: %w", err)
	}
	// These roots alone, so that settings made for `sim serve` cannot reach Azure.
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("SIM_CA_FILE: %s holds no PEM certificate", caFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

// Login gets a token, so that bad credentials are found before anything is made.
func (s *Subscription) Login(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	scope := s.cloud.Services[cloud.ResourceManager].Audience + "/.default"
	_, err := s.credential.GetToken(limited, policy.TokenRequestOptions{Scopes: []string{scope}})
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	cause := brief(err)
	if secret := s.variable("AZURE_CLIENT_SECRET"); len(secret) > 5 { // a server may quote what it was sent
		cause = strings.ReplaceAll(cause, secret, "[redacted]")
	}
	return fmt.Errorf("cannot log in to %s with %s: %s", s.cloud.ActiveDirectoryAuthorityHost, s.login, cause)
}

var errorMessage = regexp.MustCompile(`"(?:message|error_description)": *"((?:[^"\\]|\\[^r])*)`)

// brief cuts the SDK's page of request and response down to the cause.
func brief(err error) string {
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if match := errorMessage.FindStringSubmatch(err.Error()); match != nil {
		cause = match[1]
	}
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return fmt.Sprintf("%s: %s", cmp.Or(refusal.ErrorCode, http.StatusText(refusal.StatusCode)), cause)
	}
	return cause
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && refusal.StatusCode == status
}
