package lockstep

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// added holds the files that the overlay adds to the standard library. They end
// in .txt here, since they compile only there.
//
//go:embed std
var added embed.FS

//go:embed wire/wire.go
var wireSource string

// An edit changes a file of the standard library at an anchor, which must occur
// once. No edit adds a line, so stack traces keep their line numbers.
type edit struct{ file, anchor, text string }

func replace(file, anchor, text string) edit { return edit{file, anchor, text} }

func follow(file, anchor, statement string) edit {
	return edit{file, anchor, anchor + " " + statement + ";"}
}

// override gives a function another body.
func override(file, signature, body string) edit {
	return follow(file, signature+" {", "if true { "+body+" }")
}

const (
	runtimeStream = "runtime_rand runtime.rand\n"
	seededStream  = "runtime_rand runtime.lockstepRand\n"
)

var edits = []edit{
	// One P, whatever the program asks for, and no preemption.
	replace("runtime/proc.go", `const haveSysmon = GOARCH != "wasm"`, "const haveSysmon = false"),
	replace("runtime/proc.go", `strconv.ParseInt(gogetenv("GOMAXPROCS"), 10, 32)`, `strconv.ParseInt("1", 10, 32)`),
	override("runtime/debug.go", "func GOMAXPROCS(n int) int", "return 1"),
	override("runtime/debug.go", "func SetDefaultGOMAXPROCS()", "return"),
	override("runtime/debug.go", "func NumCPU() int", "return 1"),
	override("runtime/cgroup_linux.go", "func defaultGOMAXPROCSInit()", "return"),

	// The collector runs between steps, whatever the program asks for.
	follow("runtime/mgc.go", "func GC() {", "if !lockstepCollecting { return }"),
	replace("runtime/mgc.go", "return gcController.heapLive.Load() >= trigger",
		"return gcController.heapLive.Load() >= max(trigger, lockstepCeiling)"),
	override("runtime/mgcscavenge.go", "func (s *scavengerState) wake()", "return"),

	// A life is short, so most of its pages and stacks are new, and its packages' initialisation counts.
	replace("runtime/mem_linux.go", "if debug.disablethp != 0 {", "sysHugePageOS(v, n); if debug.disablethp != 0 {"),
	replace("runtime/stack.go", "var startingStackSize uint32 = fixedStack", "var startingStackSize uint32 = 16 << 10"),
	replace("runtime/proc.go", "newg = malg(stackMin)", "newg = malg(int32(startingStackSize))"),
	replace("runtime/mprof.go", "var MemProfileRate int = 512 * 1024", "var MemProfileRate int"),
	// Initialisation is not tied to the first thread, so no second one has to run the other goroutines.
	replace("runtime/proc.go", "\tlockOSThread()\n\n\tif mp != &m0 {", "\n\n\tif mp != &m0 {"),
	replace("runtime/proc.go", "needUnlock := true", "needUnlock := false"),
	replace("runtime/proc.go", "needUnlock = false\n\tunlockOSThread()", "\n"),
	replace("reflect/value.go", "m, ok := toRType(v.typ()).MethodByName(name)",
		"if i := lockstepMethod(v.typ(), name); i >= 0 { return v.Method(i) }; m, ok := toRType(v.typ()).MethodByName(name)"),

	// The playground's clock, without its framing of standard output.
	replace("runtime/time_fake.go", "1257894000000000000", "1"),
	replace("runtime/time_fake.go", "if !(fd == 1 || fd == 2) {", "if true {"),
	follow("time/tick.go", "func NewTicker(d Duration) *Ticker {", "d = lockstepPeriod(d)"),

	// Chance.
	replace("runtime/rand.go", "\tglobalRand.state.Init(*seed)", "\tglobalRand.state.Init([32]byte{1})"),
	override("runtime/rand.go", "func rand() uint64", "return lockstepSalt"),
	replace("runtime/select.go", "cheaprandn(uint32(norder + 1))", "uint32(lockstepNext(&lockstepSelect) % uint64(norder+1))"),
	replace("math/rand/rand.go", runtimeStream, seededStream),
	replace("math/rand/v2/rand.go", runtimeStream, seededStream),
	replace("os/tempfile.go", runtimeStream, seededStream),
	follow("crypto/internal/sysrand/rand.go", "import (", `"runtime"`),
	override("crypto/internal/sysrand/rand.go", "func Read(b []byte)", "runtime.LockstepRead(b); return"),

	// The stack of a hang, and panics that something recovers from.
	replace("runtime/signal_unix.go", "c := &sigctxt{info, ctxt}", "c := &sigctxt{info, ctxt}; if lockstepMistimed(sig, c, gp) { return }"),
	replace("runtime/panic.go", "\tp.recovered = true\n", "\tp.recovered = true; LockstepRecovered(p.arg)\n"),

	// Files, and who the process is.
	follow("syscall/syscall.go", "func BytePtrFromString(s string) (*byte, error) {",
		`if s != "" && s[0] == '/' { return lockstepPath(s) }`),
	follow("syscall/syscall_linux.go", "func Syscall(trap, a1, a2, a3 uintptr) (r1, r2 uintptr, err Errno) {",
		"if trap == SYS_INOTIFY_ADD_WATCH { return lockstepWatch() }"),
	override("os/getwd.go", "func Getwd() (dir string, err error)", "return syscall.LockstepGetwd()"),
	override("os/executable.go", "func Executable() (string, error)", "return Args[0], nil"),
	override("os/sys.go", "func Hostname() (name string, err error)", `return Getenv("HOSTNAME"), nil`),
	override("os/exec.go", "func Getpid() int", "return lockstepPID"),
	override("os/exec.go", "func Getppid() int", "return 0"),
	override("os/proc.go", "func Getuid() int", "return lockstepUser"),
	override("os/proc.go", "func Geteuid() int", "return lockstepUser"),
	override("os/proc.go", "func Getgid() int", "return lockstepUser"),
	override("os/proc.go", "func Getegid() int", "return lockstepUser"),
	override("os/exec.go", "func StartProcess(name string, argv []string, attr *ProcAttr) (*Process, error)",
		`return nil, &PathError{Op: "fork/exec", Path: name, Err: errLockstepExec}`),

	// Signals.
	replace("os/signal/signal_unix.go", "watchSignalLoop = loop", "lockstepInit()"),
	override("os/signal/signal_unix.go", "func enableSignal(sig int)", "lockstepIgnored[sig] = false; return"),
	override("os/signal/signal_unix.go", "func disableSignal(sig int)", "return"),
	override("os/signal/signal_unix.go", "func ignoreSignal(sig int)", "lockstepIgnored[sig] = true; return"),
	override("os/signal/signal_unix.go", "func signalIgnored(sig int) bool", "return lockstepIgnored[sig]"),

	// The network.
	follow("net/sock_posix.go", "(fd *netFD, err error) {", "if true { return nil, lockstepSocket(net, laddr, raddr) }"),
	override("net/dial.go", "func (d *Dialer) DialContext(ctx context.Context, network, address string) (Conn, error)",
		"return lockstepDial(network, address)"),
	override("net/dial.go", "func (lc *ListenConfig) Listen(ctx context.Context, network, address string) (Listener, error)",
		"return lockstepListen(network, address)"),
	override("net/lookup_unix.go", "lookupHost(ctx context.Context, host string) (addrs []string, err error)",
		"return lockstepLookupHost(host)"),
	override("net/lookup_unix.go", "lookupIP(ctx context.Context, network, host string) (addrs []IPAddr, err error)",
		"return lockstepLookupIP(host)"),
	override("net/dnsclient_unix.go", "qtype dnsmessage.Type, conf *dnsConfig) (dnsmessage.Parser, string, error)",
		`return dnsmessage.Parser{}, "", lockstepNoSuchHost(name)`),
	override("net/interface.go", "func Interfaces() ([]Interface, error)", "return nil, nil"),
	override("net/interface.go", "func InterfaceAddrs() ([]Addr, error)", "return nil, nil"),
	replace("net/http/roundtrip.go", "return t.roundTrip(req)", "return lockstepRoundTrip(req)"),
	replace("net/http/server.go", "ctx := context.WithValue(baseCtx, ServerContextKey, s)",
		"ctx := context.WithValue(baseCtx, ServerContextKey, s); defer lockstepRegister(ctx, s, l)()"),
}

// derive returns the overlay's files for the standard library in source, by their paths below it.
func derive(source string) (map[string]string, error) {
	files := map[string]string{"internal/lockstep/wire/wire.go": wireSource}
	for _, e := range edits {
		if files[e.file] == "" {
			original, err := os.ReadFile(filepath.Join(source, e.file))
			if err != nil {
				return nil, err
			}
			files[e.file] = string(original)
		}
		if n := strings.Count(files[e.file], e.anchor); n != 1 {
			return nil, fmt.Errorf("its %s has %q %d times, not once", e.file, e.anchor, n)
		}
		files[e.file] = strings.Replace(files[e.file], e.anchor, e.text, 1)
	}
	return files, fs.WalkDir(added, "std", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := added.ReadFile(path)
		files[strings.TrimSuffix(strings.TrimPrefix(path, "std/"), ".txt")] = string(text)
		return err
	})
}

// writeOverlay puts the overlay for a GOROOT into a folder, and returns the file
// to give to go build. Go's build cache goes by content, so any folder will do.
func writeOverlay(goroot, folder string) (string, error) {
	source := filepath.Join(goroot, "src")
	files, err := derive(source)
	if err != nil {
		return "", fmt.Errorf("this toolchain is not supported: %w", err)
	}
	replacements := map[string]string{}
	for name, text := range files {
		path := filepath.Join(folder, strings.ReplaceAll(name, "/", "_"))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return "", err
		}
		replacements[filepath.Join(source, name)] = path
	}
	index, err := json.Marshal(struct{ Replace map[string]string }{replacements})
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, os.WriteFile(path, index, 0o600)
}
