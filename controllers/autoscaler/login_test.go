package autoscaler_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"testing"
	"testing/fstest"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/azsim/azsim/controllers/autoscaler"
)

func credentialFiles(t *testing.T) fstest.MapFS {
	must := func(data []byte, err error) []byte {
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(nil, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)))
	must(nil, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})...)
	return fstest.MapFS{
		"open.pfx":   {Data: must(pkcs12.Modern.Encode(key, certificate, nil, ""))},
		"locked.pfx": {Data: must(pkcs12.Modern.Encode(key, certificate, nil, "sesame"))},
		"legacy.pfx": {Data: must(pkcs12.LegacyDES.Encode(key, certificate, nil, "sesame"))},
		"client.pem": {Data: text},
		"token":      {Data: []byte("federated\n")},
	}
}

func TestLogin(t *testing.T) {
	files := credentialFiles(t)
	tests := []struct {
		config    autoscaler.Config
		wantError string
	}{
		{config: autoscaler.Config{ClientSecret: "secret"}},
		{config: autoscaler.Config{ClientCertPath: "open.pfx"}},
		{config: autoscaler.Config{ClientCertPath: "locked.pfx", ClientCertPassword: "sesame"}},
		{config: autoscaler.Config{ClientCertPath: "legacy.pfx", ClientCertPassword: "sesame"}},
		{config: autoscaler.Config{ClientCertPath: "client.pem"}},
		{config: autoscaler.Config{UseWorkloadIdentity: true, FederatedTokenFile: "token"}},
		{config: autoscaler.Config{ClientCertPath: "locked.pfx"}, wantError: "password incorrect"},
		{config: autoscaler.Config{ClientCertPath: "token"}, wantError: "certificate token"},
		{config: autoscaler.Config{ClientCertPath: "absent.pfx"}, wantError: "aadClientCertPath"},
		{config: autoscaler.Config{}, wantError: "no way to log in"},
	}
	setup{}.run(t, func(w *world) {
		for _, test := range tests {
			options := w.options()
			options.Credential, options.ReadFile = nil, files.ReadFile
			test.config.TenantID, test.config.ClientID = "tenant", "scaler"
			client, err := w.connect(test.config, options)
			if test.wantError != "" {
				w.wantError(err, test.wantError)
				continue
			}
			w.must(err)
			_, err = client.ScaleSets(w.Context())
			w.must(err)
			if requests := w.azure.Requests(); requests[len(requests)-1].Caller != "scaler" {
				w.Errorf("with %+v, the last request is %+v; want it from scaler", test.config, requests[len(requests)-1])
			}
		}
	})
}
