package serve

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/azsim/azsim/fakearm"
)

// A variable is a name and a value.
type variable [2]string

// variables point clients at the server. None changes what an unrelated program trusts or
// where it connects, so they are safe in a user's shell.
func (s *Server) variables() []variable {
	return []variable{
		{"SIM_ARM_URL", s.URL},
		{"SIM_CA_FILE", s.CAFile},
		{"SIM_TOKEN", s.Token},
		{"AZURE_RESOURCE_MANAGER_ENDPOINT", s.URL},
		{"AZURE_RESOURCE_MANAGER_AUDIENCE", s.URL},
		{"AZURE_AUTHORITY_HOST", s.URL},
		// With any other tenant, MSAL asks login.microsoftonline.com to vouch for the authority.
		{"AZURE_TENANT_ID", "adfs"},
		{"AZURE_CLIENT_ID", clientID},
		{"AZURE_CLIENT_SECRET", s.secret},
		{"AZURE_SUBSCRIPTION_ID", fakearm.Subscription},
		// This keeps a default credential chain from probing the instance metadata service.
		{"AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential"},
		// OpenTofu's and Terraform's provider reads these.
		{"ARM_METADATA_HOSTNAME", strings.TrimPrefix(s.URL, "https://")},
		{"ARM_TENANT_ID", fakearm.Tenant},
		{"ARM_CLIENT_ID", clientID},
		{"ARM_CLIENT_SECRET", s.secret},
		{"ARM_SUBSCRIPTION_ID", fakearm.Subscription},
		{"ARM_USE_CLI", "false"},
		{"ARM_USE_MSI", "false"},
		{"ARM_USE_OIDC", "false"},
		// Node adds this to the authorities that it trusts.
		{"NODE_EXTRA_CA_CERTS", s.CAFile},
	}
}

// Environment returns the shell lines that point clients at the server.
func (s *Server) Environment() []byte {
	var lines []byte
	for _, v := range s.variables() {
		lines = fmt.Appendf(lines, "export %s='%s'\n", v[0], strings.ReplaceAll(v[1], "'", `'\''`))
	}
	return lines
}

var (
	// leadsElsewhere matches the variables that could give a client another cloud, login or route.
	leadsElsewhere = regexp.MustCompile(`(?i)^(AZURE_|ARM_|MSI_|IMDS_|MSAL_|IDENTITY_(ENDPOINT|HEADER)=|(HTTPS?|ALL|NO)_PROXY=)`)
	// preference matches those of them that cannot.
	preference = regexp.MustCompile(`^AZURE_(CORE_|DEFAULTS_|LOCATION=|LOG_LEVEL=|SDK_GO_LOGGING=)`)
)

// commandEnvironment returns the environment of a command that is to reach nothing
// but the server. Of two entries with one name, the later counts.
func (s *Server) commandEnvironment(inherited []string, azConfig string) []string {
	environment := slices.DeleteFunc(slices.Clone(inherited), func(entry string) bool {
		return leadsElsewhere.MatchString(entry) && !preference.MatchString(entry)
	})
	own, _ := url.Parse(s.URL) // Listen made it
	proxy, direct := "http://"+s.proxy.Addr().String(), "localhost,127.0.0.1,::1,"+own.Hostname()
	for _, v := range append(s.variables(), []variable{
		{"SSL_CERT_FILE", s.CAFile}, {"REQUESTS_CA_BUNDLE", s.CAFile}, {"CURL_CA_BUNDLE", s.CAFile},
		{"HTTPS_PROXY", proxy}, {"HTTP_PROXY", proxy}, {"NO_PROXY", direct},
		{"https_proxy", proxy}, {"http_proxy", proxy}, {"no_proxy", direct},
		{"AZURE_CONFIG_DIR", azConfig},
		// Each of these stops a call to its makers.
		{"AZURE_CORE_COLLECT_TELEMETRY", "false"}, {"CHECKPOINT_DISABLE", "1"},
	}...) {
		environment = append(environment, v[0]+"="+v[1])
	}
	return environment
}
