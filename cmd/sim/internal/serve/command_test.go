package serve_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources/v3"

	"github.com/azsim/azsim/cmd/sim/internal/serve"
	"github.com/azsim/azsim/fakearm"
)

// The client names Azure's hosts, and connects only to the proxy on loopback.
func TestACommandsProxyLeadsAzuresHostsToTheFakeAndRefusesOthers(t *testing.T) {
	t.Setenv("PATH", "") // so no az is found
	server := must(serve.Listen(serve.Config{}))
	notes := must(os.Create(filepath.Join(t.TempDir(), "stderr")))
	command := exec.Command("/bin/sh", "-c", `echo "$HTTPS_PROXY"; read -r _; kill -TERM $$`)
	stdin, stdout := must(command.StdinPipe()), must(command.StdoutPipe())
	command.Stderr = notes
	status := make(chan int)
	go func() { status <- must(server.Run(t.Context(), command)) }()

	proxy := must(url.Parse(strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))))
	if proxy.Hostname() != "127.0.0.1" {
		t.Fatalf("the proxy is %q: refusing to go on", proxy)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(server.CAFile)))
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: roots}}}
	options := azcore.ClientOptions{Transport: client}
	credential := must(azidentity.NewClientSecretCredential(fakearm.Tenant, "me", "any",
		&azidentity.ClientSecretCredentialOptions{ClientOptions: options}))
	groups := must(armresources.NewResourceGroupsClient("s", credential, &arm.ClientOptions{ClientOptions: options}))
	if _, err := groups.CreateOrUpdate(t.Context(), "g", armresources.ResourceGroup{Location: new("eastus")}, nil); err != nil {
		t.Error(err)
	}
	if _, err := groups.BeginExportTemplate(t.Context(), "g", armresources.ExportTemplateRequest{}, nil); err == nil {
		t.Error("an action that is not modelled succeeded")
	}
	for range 2 {
		if _, err := client.Get("https://elsewhere.invalid"); !strings.Contains(fmt.Sprint(err), "Forbidden") {
			t.Errorf("another host gave %v", err)
		}
	}

	_ = stdin.Close()
	if got := <-status; got != 128+15 {
		t.Errorf("the status is %d; want that of SIGTERM", got)
	}
	told := string(must(os.ReadFile(notes.Name())))
	if strings.Count(told, "elsewhere.invalid") != 1 || !strings.Contains(told, "exportTemplate") {
		t.Errorf("want the refused host once, and the gap: %s", told)
	}
}

func TestAClientThatStallsInMidBodyIsCutOff(t *testing.T) {
	c := start(t, serve.Config{ReadTimeout: time.Second})
	connection := must(tls.Dial("tcp", strings.TrimPrefix(c.URL, "https://"), c.http.Transport.(*http.Transport).TLSClientConfig))
	defer func() { _ = connection.Close() }()
	must(fmt.Fprintf(connection, "PUT %s HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer %s\r\nContent-Length: 99\r\n\r\n{",
		group+version, c.Token))
	if reply, _ := io.ReadAll(connection); !strings.HasPrefix(string(reply), "HTTP/1.1 400") {
		t.Errorf("before the connection closed, the client got %q", reply)
	}
}
