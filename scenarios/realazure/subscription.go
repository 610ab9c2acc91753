// Package realazure runs a scenario against a real subscription without harming it.
// It spends money, and has only ever been run against the fake; see docs/real-azure.md.
//
//	subscription, err := realazure.Open(realazure.Config{Subscription: id, Variables: os.LookupEnv})
//	plan, err := subscription.Plan(ctx, simulator, scenario, scenarios.Options{Location: "westeurope"})
//	result, err := plan.Run(ctx)
//
// A scenario is first rehearsed against the fake, which gives a [Plan] for a person
// to confirm. During the run, all traffic passes a guard that gives the plan's resource
// groups unique names and tags, and refuses any write elsewhere. Controllers and
// scripts see only the names that they chose, so the trace of a real run lines up
// with a simulated one. Afterwards the groups are deleted.
package realazure

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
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

// Config says where runs go, and what they may use.
type Config struct {
	// Subscription is its ID. It is never taken from the variables.
	Subscription string
	// Credential is one of [Credentials]. Empty means the first that Variables
	// configure, or else the Azure CLI's login, and never managed identity.
	Credential string
	// Variables gives the AZURE_* settings and SIM_CA_FILE, as [os.LookupEnv] does.
	// Nothing else is consulted for them, so nil means that none is set.
	Variables func(name string) (string, bool)
	// MaxInstances is the most virtual machines at once. Zero means DefaultMaxInstances.
	MaxInstances int
	// MaxTime is the longest that a run may take, less its cleanup. Zero means DefaultMaxTime.
	MaxTime time.Duration
	// Progress is told of rehearsals and of cleanup. Nil means silence.
	Progress io.Writer
}

// Subscription is a subscription and the means to reach it.
type Subscription struct {
	config     Config
	endpoint   *url.URL
	cloud      cloud.Configuration
	transport  http.RoundTripper
	credential azcore.TokenCredential
	login      string // how, in words
	groups     *armresources.ResourceGroupsClient
	resources  *armresources.Client
	client     *arm.Client // for documents of any type
}

var guid = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Open checks the settings, and sends no request.
func Open(config Config) (*Subscription, error) {
	config.MaxInstances = cmp.Or(config.MaxInstances, DefaultMaxInstances)
	config.MaxTime = cmp.Or(config.MaxTime, DefaultMaxTime)
	if config.Progress == nil {
		config.Progress = io.Discard
	}
	s := &Subscription{config: config}
	if err := s.open(); err != nil {
		return nil, &input.Error{Cause: err}
	}
	return s, nil
}

func (s *Subscription) open() (err error) {
	if !guid.MatchString(s.config.Subscription) {
		return fmt.Errorf("the subscription must be given by its ID, a GUID, and %q is not one", s.config.Subscription)
	}
	if s.config.MaxInstances < 0 || s.config.MaxTime < 0 {
		return errors.New("the limits must not be negative")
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
	if s.groups, err = armresources.NewResourceGroupsClient(s.config.Subscription, s.credential, options); err != nil {
		return err
	}
	if s.client, err = arm.NewClient("azsim", "v0.0.0", s.credential, options); err != nil {
		return err
	}
	s.resources, err = armresources.NewClient(s.config.Subscription, s.credential, options)
	return err
}

func (s *Subscription) variable(name string) string {
	value, _ := input.Overlay(nil, s.config.Variables)(name)
	return value
}

func (s *Subscription) clientOptions() azcore.ClientOptions {
	return azcore.ClientOptions{Cloud: s.cloud, Transport: &http.Client{Transport: s.transport}}
}

// String names the subscription, its endpoint and the login.
func (s *Subscription) String() string {
	return fmt.Sprintf("subscription %s at %s, using %s", s.config.Subscription, s.endpoint.Host, s.login)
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
		if service := known.Services[cloud.ResourceManager]; fits(endpoint, service.Endpoint) &&
			fits(authority, known.ActiveDirectoryAuthorityHost) {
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
		Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: endpoint, Audience: cmp.Or(audience, endpoint)},
		},
	}
	return nil
}

var knownClouds = []cloud.Configuration{cloud.AzurePublic, cloud.AzureGovernment, cloud.AzureChina}

func httpsURL(name, value string) (*url.URL, error) {
	u, err := url.Parse(value)
	if err != nil || u.Scheme != "https" || u.Host == "" || u.User != nil ||
		strings.Trim(u.Path, "/") != "" && name != "AZURE_AUTHORITY_HOST" {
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

// logIn gets a token, so that bad credentials are found before anything is made.
func (s *Subscription) logIn(ctx context.Context) error {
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

// describe says briefly why something could not be done.
func describe(ctx context.Context, what string, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%s: %w", what, ctx.Err())
	}
	return fmt.Errorf("%s: %s", what, brief(err))
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && refusal.StatusCode == status
}
