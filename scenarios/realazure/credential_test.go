package realazure

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/azsim/azsim/internal/input"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEachCredentialLogsIn(t *testing.T) {
	key := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...)
	const path, password = "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_CLIENT_CERTIFICATE_PASSWORD"
	locked := save(t, "c.pfx", must(pkcs12.Modern.Encode(key, certificate, nil, "open")))

	for name, test := range map[string]struct {
		variables map[string]string
		login     string
	}{
		"secret":  {map[string]string{"AZURE_CLIENT_SECRET": "a-secret"}, "secret"},
		"PEM":     {map[string]string{path: save(t, "c.pem", both)}, "certificate"},
		"PKCS#12": {map[string]string{path: locked, password: "open"}, "certificate"},
		"old, open PKCS#12": {map[string]string{
			path: save(t, "c.pfx", must(pkcs12.LegacyDES.Encode(key, certificate, nil, ""))),
		}, "certificate"},
		"workload identity":  {map[string]string{"AZURE_FEDERATED_TOKEN_FILE": save(t, "token", []byte("assertion"))}, "federated token"},
		"nothing but the az": {nil, "Azure CLI"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t)
			// The only az that can be found is this one.
			token := must(s.Credential("cli").GetToken(t.Context(), policy.TokenRequestOptions{Scopes: []string{"scope"}}))
			t.Setenv("PATH", filepath.Dir(save(t, "az",
				fmt.Appendf(nil, "#!/bin/sh\necho '{\"accessToken\":%q,\"expires_on\":4000000000}'\n", token.Token))))

			delete(s.variables, "AZURE_CLIENT_SECRET")
			maps.Copy(s.variables, test.variables)
			subscription := s.open()
			if err := subscription.logIn(t.Context()); err != nil || !strings.Contains(subscription.String(), test.login) {
				t.Errorf("%s: %v", subscription, err)
			}
		})
	}

	if _, _, err := readCertificate(locked, "wrong"); err == nil || !strings.Contains(err.Error(), "is not the password") {
		t.Errorf("with the wrong password: %v", err)
	}
}

// Choosing a cloud makes no client and sends nothing.
func TestChooseCloud(t *testing.T) {
	for _, test := range []struct{ endpoint, authority, want string }{
		{"", "", "https://management.azure.com https://login.microsoftonline.com/"},
		{"https://management.usgovcloudapi.net/", "", "https://management.usgovcloudapi.net https://login.microsoftonline.us/"},
		{"", "https://login.chinacloudapi.cn", "https://management.chinacloudapi.cn https://login.chinacloudapi.cn/"},
		{"https://arm.example", "https://login.example", "https://arm.example https://login.example"},
		{"https://arm.example", "", "needs both"},
		{"", "https://login.example", "needs both"},
		{"http://arm.example", "https://login.example", "must have the form https://"},
	} {
		variables := map[string]string{"AZURE_RESOURCE_MANAGER_ENDPOINT": test.endpoint, "AZURE_AUTHORITY_HOST": test.authority}
		s := &Subscription{config: Config{Variables: input.Overlay(variables, nil)}}
		err := s.chooseCloud()
		got := fmt.Sprint(err)
		if err == nil {
			got = s.endpoint.String() + " " + s.cloud.ActiveDirectoryAuthorityHost
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestManagedIdentityIsNeverChosenUnasked(t *testing.T) {
	variables := map[string]string{"AZURE_CLIENT_ID": "c", "IDENTITY_ENDPOINT": "set", "MSI_ENDPOINT": "set"}
	if kind := (&Subscription{config: Config{Variables: input.Overlay(variables, nil)}}).credentialKind(); kind != "cli" {
		t.Errorf("chose %s", kind)
	}
}
