// Command trial does whatever its first argument names, and prints what it sees.
// It knows nothing of the simulator.
package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/azsim/azsim/harness/testdata/trial/certwatcher"
)

// version is set by the linker.
var version = "old"

var client = &http.Client{Transport: &http.Transport{}}

func main() {
	map[string]func(){
		"races": races, "surroundings": surroundings, "escape": escape, "get": getEach, "serve": serve,
		"panic":   func() { go func() { var m map[int]int; m[0] = 1 }() },
		"loop":    loop,
		"yield":   yield,
		"volley":  volley,
		"block":   block,
		"spin":    spin,
		"exit":    func() { fmt.Println("bad flag"); os.Exit(1) },
		"drain":   drain,
		"deaf":    func() { signal.Ignore(syscall.SIGTERM) },
		"pipe":    pipe,
		"ticks":   tickers,
		"methods": methods,
		"idle":    func() { fmt.Println(version) },
	}[os.Args[1]]()
	time.Sleep(1000 * time.Hour)
}

func get(url string) string {
	response, err := client.Get(url)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "refused"
	} else if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(body)))
}

func getEach() {
	for _, url := range os.Args[2:] {
		fmt.Println(get(url))
	}
}

func surroundings() {
	host, _ := os.Hostname()
	dir, _ := os.Getwd()
	fmt.Println("identity", host, dir, os.Getpid(), os.Getuid(), runtime.NumCPU(), time.Now().Format(time.DateTime+" MST"))
	fmt.Println("args", os.Args)
	for _, variable := range os.Environ() {
		fmt.Println(variable)
	}
	fmt.Println("write", os.WriteFile("/tmp/scratch", []byte("mine"), 0o600))
	for range 2 {
		for _, path := range os.Args[2:] {
			data, err := os.ReadFile(path)
			fmt.Printf("read %s %q %v\n", path, data, err)
		}
		time.Sleep(10 * time.Minute)
	}
}

func escape() {
	_, err := net.Dial("tcp", "tcp.example:80")
	fmt.Println("dial:", err)
	_, err = net.DialUDP("udp", nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 53})
	fmt.Println("udp:", err)
	_, err = net.LookupHost("name.example")
	fmt.Println("lookup:", err)
	_, err = net.LookupTXT("text.example")
	fmt.Println("text:", err)
	fmt.Println("http:", get("https://web.example/page"))
	fmt.Println("exec:", exec.Command("/bin/true").Run())
	_, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	fmt.Println("socket:", err)
}

// serve is ready from its thirtieth second, and stops being alive when asked to.
func serve() {
	began, alive := time.Now(), true
	name, _ := os.Hostname()
	http.HandleFunc("/name", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) })
	http.HandleFunc("/sicken", func(http.ResponseWriter, *http.Request) { alive = false })
	http.HandleFunc("/panic", func(http.ResponseWriter, *http.Request) { panic("in a handler") })
	http.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !alive {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	http.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		// controller-runtime checks its webhook server like this.
		conn, err := tls.Dial("tcp", "localhost:9443", &tls.Config{InsecureSkipVerify: true})
		if err != nil || conn.Close() != nil || time.Since(began) < 30*time.Second {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	go http.ListenAndServe(":8081", nil)
	fmt.Println(http.ListenAndServeTLS(":9443", "/certs/tls.crt", "/certs/tls.key", nil))
}

func loop() {
	fmt.Println("looping")
	for {
	}
}

func yield() {
	for {
		runtime.Gosched()
	}
}

// volley has two goroutines wake each other for ever.
func volley() {
	ball := make(chan struct{})
	go func() {
		for range ball {
		}
	}()
	for {
		ball <- struct{}{}
	}
}

func block() {
	var pipe [2]int
	_ = syscall.Pipe(pipe[:])
	_, _ = syscall.Read(pipe[0], make([]byte, 1))
}

func pipe() {
	r, w, _ := os.Pipe()
	go io.Copy(os.Stdout, r)
	time.Sleep(time.Second)
	fmt.Fprintln(w, "through a pipe")
}

func methods() {
	var stringer fmt.Stringer = time.Second
	for _, value := range []reflect.Value{
		reflect.ValueOf(time.Minute), reflect.ValueOf(new(time.Hour)), reflect.ValueOf(&stringer).Elem(), reflect.ValueOf(1),
	} {
		if method := value.MethodByName("String"); method.IsValid() {
			fmt.Println(method.Call(nil)[0], value.MethodByName("Absent").IsValid())
		}
	}
}

func tickers() {
	go (&queue{}).updateUnfinishedWorkLoop()
	for name, interval := range map[string]time.Duration{"usual certificates": 10 * time.Second, "own certificates": time.Second} {
		go (&certwatcher.CertWatcher{Interval: interval}).Start(func(ticks <-chan time.Time) { awaitTick(name, ticks) })
	}
	go awaitTick("own", time.Tick(10*time.Second))
	awaitTick("own", time.Tick(500*time.Millisecond))
}

type queue struct{}

// This has the name of the work queues' loop.
func (*queue) updateUnfinishedWorkLoop() { awaitTick("gauge", time.Tick(500*time.Millisecond)) }

func awaitTick(name string, ticks <-chan time.Time) {
	began := time.Now()
	fmt.Println(name, (<-ticks).Sub(began))
}

func spin() {
	for {
		time.Sleep(time.Microsecond)
	}
}

func drain() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
	time.Sleep(5 * time.Second)
	fmt.Println("drained")
	os.Exit(0)
}
