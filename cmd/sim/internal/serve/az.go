package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/azsim/azsim/fakearm"
)

// These are the files of the Azure CLI after `az cloud register`, `az cloud set` and
// `az login`, which would take seconds to run.
const (
	azSettings = `[cloud]
name = azsim

[core]
first_run = no
survey_message = false
error_recommendation = off
encrypt_token_cache = false

[extension]
use_dynamic_install = no
`
	// The authority must end in /adfs, or az asks login.microsoftonline.com to vouch for it.
	azCloud = `[azsim]
profile = %[2]s
endpoint_resource_manager = %[1]s/
endpoint_active_directory = %[1]s/adfs
endpoint_active_directory_resource_id = %[1]s/
endpoint_active_directory_graph_resource_id = %[1]s/
endpoint_microsoft_graph_resource_id = %[1]s/
suffix_storage_endpoint = core.windows.net.invalid
suffix_keyvault_dns = .vault.azure.net.invalid
suffix_acr_login_server_endpoint = .azurecr.io.invalid
`
	azAccount = `{"subscriptions": [{"id": %q, "tenantId": %q, "user": {"name": %q, "type": "servicePrincipal"},
	"name": "azsim", "state": "Enabled", "isDefault": true, "environmentName": "azsim"}]}`
	azSecret = `[{"tenant": %q, "client_id": %q, "client_secret": %q}]`
	// Without this file, or if it names another version, az looks online for updates.
	azVersion = `{"versions": {"core": {"local": %q}}}`
)

// configureAz fills a new folder with the configuration of an Azure CLI that is
// logged in to the server. The environment must name that folder.
func (s *Server) configureAz(ctx context.Context, folder string, environment []string) error {
	write := func(name, text string) error { return os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600) }
	if err := errors.Join(
		os.Mkdir(folder, 0o700),
		write("config", azSettings),
		write("clouds.config", fmt.Sprintf(azCloud, s.URL, "latest")),
		write("azureProfile.json", fmt.Sprintf(azAccount, fakearm.Subscription, fakearm.Tenant, clientID)),
		write("service_principal_entries.json", fmt.Sprintf(azSecret, fakearm.Tenant, clientID, s.secret)),
		write("versionCheck.json", fmt.Sprintf(azVersion, "0")),
	); err != nil {
		return err
	}
	ask := exec.CommandContext(ctx, "az", "version", "--query", `"azure-cli-core"`, "--output", "tsv")
	ask.Env = environment
	answer, _ := ask.Output() // most commands need no az
	version := strings.TrimSpace(string(answer))
	// Debian's 2.45 lacks the SDK versions that its latest profile names, and crashes in most commands.
	if strings.HasPrefix(version, "2.45.") {
		if err := write("clouds.config", fmt.Sprintf(azCloud, s.URL, "2020-09-01-hybrid")); err != nil {
			return err
		}
	}
	return write("versionCheck.json", fmt.Sprintf(azVersion, version))
}
