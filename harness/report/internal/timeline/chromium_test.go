//go:build browser

package timeline_test

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// browser drives headless Chromium by the DevTools protocol, over a pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	sent     int
	loaded   bool
}

type params = map[string]any

// open shows a file. Any exception or console error on the page fails the test.
func open(t *testing.T, path string) *browser {
	t.Helper()
	theirIn, commands, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	answers, theirOut, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	// Not t.TempDir: Chromium's helpers go on writing for a moment after it ends.
	profile, err := os.MkdirTemp("", "chromium")
	if err != nil {
		t.Fatal(err)
	}
	chromium := exec.Command(cmp.Or(os.Getenv("CHROMIUM"), "chromium"),
		"--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND")
	if os.Geteuid() == 0 {
		chromium.Args = append(chromium.Args, "--no-sandbox") // it will not start otherwise
	}
	chromium.ExtraFiles = []*os.File{theirIn, theirOut}
	if err := chromium.Start(); err != nil {
		t.Fatalf("%v; install Chromium, or name it in CHROMIUM", err)
	}
	_, _ = theirIn.Close(), theirOut.Close()
	t.Cleanup(func() {
		_ = commands.Close() // which makes it quit
		defer time.AfterFunc(10*time.Second, func() { _ = chromium.Process.Kill() }).Stop()
		_, _, _ = chromium.Wait(), answers.Close(), os.RemoveAll(profile)
	})

	b := &browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	target := b.call("Target.createTarget", params{"url": "about:blank"}).Get("targetId").Str
	b.session = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true}).Get("sessionId").Str
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		b.call(domain+".enable", params{})
	}
	b.setHeight(650) // what a small laptop leaves for a page
	b.load("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String()})
	return b
}

func (b *browser) setHeight(height int) {
	b.t.Helper()
	const width = 1366
	b.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// load makes a call that loads a page, and waits for the page.
func (b *browser) load(method string, arguments params) {
	b.t.Helper()
	b.loaded = false
	b.call(method, arguments)
	for !b.loaded {
		b.receive()
	}
}

func (b *browser) savePicture(path string) {
	b.t.Helper()
	b.eval("0") // waits until the page is drawn
	png, _ := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", params{}).Get("data").Str)
	if err := os.WriteFile(path, png, 0o666); err != nil {
		b.t.Error(err)
	}
}

func (b *browser) call(method string, arguments params) gjson.Result {
	b.t.Helper()
	b.sent++
	command := params{"id": b.sent, "method": method, "params": arguments}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, _ := json.Marshal(command)
	if _, err := b.commands.Write(append(data, 0)); err != nil {
		b.t.Fatal(err)
	}
	for {
		if message := b.receive(); message.Get("id").Int() == int64(b.sent) {
			if message.Get("error").Exists() || message.Get("result.exceptionDetails").Exists() {
				b.t.Fatalf("%s: %s", data, message.Raw)
			}
			return message.Get("result")
		}
	}
}

func (b *browser) receive() gjson.Result {
	b.t.Helper()
	_ = b.answers.SetReadDeadline(time.Now().Add(2 * time.Minute))
	data, err := b.reader.ReadString(0)
	if err != nil {
		b.t.Fatalf("Chromium did not answer: %v", err)
	}
	message := gjson.Parse(data)
	switch message.Get("method").Str {
	case "Page.loadEventFired":
		b.loaded = true
	case "Runtime.exceptionThrown", "Log.entryAdded":
		b.t.Errorf("the page reports: %s", message.Get("params").Raw)
	}
	return message
}

// eval gives the value of an expression, once the page has been drawn.
func (b *browser) eval(expression string) gjson.Result {
	b.t.Helper()
	return b.call("Runtime.evaluate", params{
		"expression":   "new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn))).then(() => (" + expression + "))",
		"awaitPromise": true, "returnByValue": true,
	}).Get("result.value")
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf("document.querySelector(%q).innerText", selector)).Str
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.clickAt(middleOf(selector))
}

func middleOf(selector string) string {
	const middle = "box => [box.x + box.width / 2, box.y + box.height / 2]"
	return fmt.Sprintf("(%s)(document.querySelector(%q).getBoundingClientRect())", middle, selector)
}

// drag takes an element by its middle, and moves the mouse so far.
func (b *browser) drag(selector string, right, down float64) {
	b.t.Helper()
	at := b.eval(middleOf(selector)).Array()
	mouse := func(action string, part float64) {
		b.call("Input.dispatchMouseEvent", params{
			"type": action, "x": at[0].Num + part*right, "y": at[1].Num + part*down, "button": "left", "buttons": 1, "clickCount": 1,
		})
	}
	mouse("mousePressed", 0)
	mouse("mouseMoved", 0.5)
	mouse("mouseMoved", 1)
	mouse("mouseReleased", 1)
}

// press takes the name of a key, such as ArrowDown.
func (b *browser) press(key string) {
	b.t.Helper()
	for _, action := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", params{"type": action, "key": key})
	}
}

// clickAt clicks with the mouse where an expression gives [x, y].
func (b *browser) clickAt(expression string) {
	b.t.Helper()
	at := b.eval(expression).Array()
	for _, action := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", params{"type": action, "x": at[0].Num, "y": at[1].Num, "button": "left", "clickCount": 1})
	}
}

// typeInto replaces the text of a field.
func (b *browser) typeInto(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.eval("document.activeElement.select()")
	b.call("Input.insertText", params{"text": text})
}
