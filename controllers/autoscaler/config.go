package autoscaler

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const (
	defaultListLifetime      = 60
	defaultInstancesLifetime = 300
	longestLifetime          = 365 * 24 * 60 * 60
)

// Config holds the settings of upstream's cloud configuration file, under
// upstream's keys. Lifetimes are in seconds, and zero means the default.
type Config struct {
	// Cloud is AzurePublicCloud (the default), AzureChinaCloud or
	// AzureUSGovernmentCloud. A cloud in Options.ClientOptions overrides it.
	Cloud string `json:"cloud"`
	// Location is where VM sizes are looked up. Empty means each scale set's own.
	Location string `json:"location"`
	// SubscriptionID is the ID of the Azure subscription.
	SubscriptionID string `json:"subscriptionId"`
	// ResourceGroup holds the scale sets.
	ResourceGroup string `json:"resourceGroup"`
	// VMType must be empty or "vmss".
	VMType string `json:"vmType"`

	// TenantID is the Microsoft Entra tenant to log in to.
	TenantID string `json:"tenantId"`
	// ClientID is the ID of the application or managed identity.
	ClientID string `json:"aadClientId"`
	// ClientSecret is the application's password, if it logs in with one.
	ClientSecret string `json:"aadClientSecret"`
	// ClientCertPath names a PKCS#12 or PEM file. Its password is optional.
	ClientCertPath string `json:"aadClientCertPath"`
	// ClientCertPassword opens a PKCS#12 file.
	ClientCertPassword string `json:"aadClientCertPassword"`
	// FederatedTokenFile holds the token of a workload identity.
	FederatedTokenFile string `json:"aadFederatedTokenFile"`
	// UseManagedIdentity logs in with Options.Credential.
	UseManagedIdentity bool `json:"useManagedIdentityExtension"`
	// UseWorkloadIdentity logs in with FederatedTokenFile, or else with Options.Credential.
	UseWorkloadIdentity bool `json:"useWorkloadIdentityExtension"`

	// ListLifetime is how long the scale set list and sizes are cached: 60 by default.
	ListLifetime int `json:"vmssCacheTTL"`
	// SpotSizeLifetime is how long a spot set's size is cached: ListLifetime by default.
	SpotSizeLifetime int `json:"getVmssSizeRefreshPeriod"`
	// InstancesLifetime is how long instances are cached: 300 by default.
	InstancesLifetime int `json:"vmssVmsCacheTTL"`
	// InstancesJitter is the most by which InstancesLifetime is randomly shortened.
	InstancesJitter int `json:"vmssVmsCacheJitter"`

	// ForceDelete deletes instances without a graceful shutdown, where Azure allows it.
	ForceDelete bool `json:"enableForceDelete"`
	// StrictCacheUpdates shows a deletion in the caches only once it has succeeded.
	StrictCacheUpdates bool `json:"strictCacheUpdates"`
	// DetailedCSEMessage reports a failed vmssCSE extension as a failed creation.
	DetailedCSEMessage bool `json:"enableDetailedCSEMessage"`
	// FastDeleteOnFailedProvisioning reports a Failed instance that does not run as a failed creation.
	FastDeleteOnFailedProvisioning bool `json:"enableFastDeleteOnFailedProvisioning"`
	// Etag makes a resize conditional on the scale set being as last read.
	Etag bool `json:"enableVMSSEtag"`
	// FlexibleNodes allows scale sets with flexible orchestration.
	FlexibleNodes bool `json:"enableVmssFlexNodes"`
}

// ParseConfig reads a JSON configuration, which may be empty, and overrides it
// with the variables that lookup finds. Pass os.LookupEnv for the environment,
// or nil for no overrides. Unknown keys are ignored, because the file is shared
// with the cloud provider.
func ParseConfig(data []byte, lookup func(name string) (string, bool)) (Config, error) {
	var file struct {
		Config
		ListLifetime        int  `json:"vmssCacheTTLInSeconds"`
		InstancesLifetime   int  `json:"vmssVirtualMachinesCacheTTLInSeconds"`
		FlexibleNodes       bool `json:"enableVmssFlex"`
		UseWorkloadIdentity bool `json:"useFederatedWorkloadIdentityExtension"`
	}
	if len(bytes.TrimSpace(data)) > 0 {
		if err := json.Unmarshal(data, &file); err != nil {
			return Config{}, describeJSONError(data, err)
		}
	}
	config := file.Config
	config.ListLifetime = cmp.Or(config.ListLifetime, file.ListLifetime)
	config.InstancesLifetime = cmp.Or(config.InstancesLifetime, file.InstancesLifetime)
	config.FlexibleNodes = config.FlexibleNodes || file.FlexibleNodes
	config.UseWorkloadIdentity = config.UseWorkloadIdentity || file.UseWorkloadIdentity
	if lookup != nil {
		if err := config.override(lookup); err != nil {
			return Config{}, err
		}
	}
	if err := config.validate(); err != nil {
		return Config{}, err
	}
	return config, nil
}

func describeJSONError(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", line(syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("line %d: want a JSON object, not %s", line(mismatch.Offset), mismatch.Value)
		}
		key := strings.TrimPrefix(mismatch.Field, "Config.")
		return fmt.Errorf("line %d: %s takes %s, not %s", line(mismatch.Offset), key, mismatch.Type, mismatch.Value)
	}
	return err
}

// override applies upstream's environment variables. Of two for one setting, the later wins.
func (c *Config) override(lookup func(string) (string, bool)) error {
	variables := []struct {
		name string
		set  func(string) error
	}{
		{"ARM_CLOUD", setText(&c.Cloud)},
		{"LOCATION", setText(&c.Location)},
		{"ARM_SUBSCRIPTION_ID", setText(&c.SubscriptionID)},
		{"ARM_RESOURCE_GROUP", setText(&c.ResourceGroup)},
		{"ARM_VM_TYPE", setText(&c.VMType)},
		{"ARM_TENANT_ID", setText(&c.TenantID)},
		{"AZURE_TENANT_ID", setText(&c.TenantID)},
		{"ARM_CLIENT_ID", setText(&c.ClientID)},
		{"AZURE_CLIENT_ID", setText(&c.ClientID)},
		{"ARM_CLIENT_SECRET", setText(&c.ClientSecret)},
		{"ARM_CLIENT_CERT_PATH", setText(&c.ClientCertPath)},
		{"ARM_CLIENT_CERT_PASSWORD", setText(&c.ClientCertPassword)},
		{"AZURE_FEDERATED_TOKEN_FILE", setText(&c.FederatedTokenFile)},
		{"ARM_USE_MANAGED_IDENTITY_EXTENSION", setSwitch(&c.UseManagedIdentity)},
		{"ARM_USE_WORKLOAD_IDENTITY_EXTENSION", setSwitch(&c.UseWorkloadIdentity)},
		{"AZURE_VMSS_CACHE_TTL", setSeconds(&c.ListLifetime)},
		{"AZURE_GET_VMSS_SIZE_REFRESH_PERIOD", setSeconds(&c.SpotSizeLifetime)},
		{"AZURE_VMSS_VMS_CACHE_TTL", setSeconds(&c.InstancesLifetime)},
		{"AZURE_VMSS_VMS_CACHE_JITTER", setSeconds(&c.InstancesJitter)},
		{"AZURE_ENABLE_FORCE_DELETE", setSwitch(&c.ForceDelete)},
		{"AZURE_STRICT_CACHE_UPDATES", setSwitch(&c.StrictCacheUpdates)},
		{"AZURE_ENABLE_DETAILED_CSE_MESSAGE", setSwitch(&c.DetailedCSEMessage)},
		{"AZURE_ENABLE_FAST_DELETE_ON_FAILED_PROVISIONING", setSwitch(&c.FastDeleteOnFailedProvisioning)},
		{"AZURE_ENABLE_VMSS_ETAG", setSwitch(&c.Etag)},
		{"AZURE_ENABLE_VMSS_FLEX", setSwitch(&c.FlexibleNodes)},
		{"AZURE_ENABLE_VMSS_FLEX_NODES", setSwitch(&c.FlexibleNodes)},
	}
	for _, variable := range variables {
		value, _ := lookup(variable.name)
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		if err := variable.set(value); err != nil {
			return fmt.Errorf("%s=%s: %w", variable.name, value, err)
		}
	}
	return nil
}

func setText(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func setSwitch(field *bool) func(string) error {
	return func(value string) (err error) {
		if *field, err = strconv.ParseBool(value); err != nil {
			return errors.New("want true or false")
		}
		return nil
	}
}

func setSeconds(field *int) func(string) error {
	return func(value string) (err error) {
		if *field, err = strconv.Atoi(value); err != nil {
			return errors.New("want a whole number of seconds")
		}
		return nil
	}
}

func (c *Config) validate() error {
	_, knownCloud := clouds[strings.ToLower(c.Cloud)]
	switch {
	case c.SubscriptionID == "":
		// Upstream would ask the instance metadata service.
		return errors.New("subscriptionId is required")
	case c.ResourceGroup == "":
		return errors.New("resourceGroup is required")
	case !knownCloud:
		return fmt.Errorf("cloud %q is not AzurePublicCloud, AzureChinaCloud or AzureUSGovernmentCloud", c.Cloud)
	case c.VMType != "" && !strings.EqualFold(c.VMType, "vmss"):
		return fmt.Errorf("vmType %q is not supported: only vmss is", c.VMType)
	case c.UseManagedIdentity && c.UseWorkloadIdentity:
		return errors.New("useManagedIdentityExtension and useWorkloadIdentityExtension exclude each other")
	}
	lifetimes := []struct {
		key   string
		value int
	}{
		{"vmssCacheTTL", c.ListLifetime},
		{"getVmssSizeRefreshPeriod", c.SpotSizeLifetime},
		{"vmssVmsCacheTTL", c.InstancesLifetime},
		{"vmssVmsCacheJitter", c.InstancesJitter},
	}
	for _, lifetime := range lifetimes {
		if lifetime.value < 0 || lifetime.value > longestLifetime {
			return fmt.Errorf("%s is %d: want 0 to %d seconds", lifetime.key, lifetime.value, longestLifetime)
		}
	}
	return nil
}

func (c *Config) setDefaults() {
	c.ListLifetime = cmp.Or(c.ListLifetime, defaultListLifetime)
	c.SpotSizeLifetime = cmp.Or(c.SpotSizeLifetime, c.ListLifetime)
	c.InstancesLifetime = cmp.Or(c.InstancesLifetime, defaultInstancesLifetime)
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
