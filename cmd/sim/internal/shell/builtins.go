package shell

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/azsim/azsim/harness/report"
	"github.com/azsim/azsim/harness/trace"
	"github.com/azsim/azsim/internal/format"
	"github.com/azsim/azsim/internal/input"
	"github.com/azsim/azsim/internal/output"
	"github.com/azsim/azsim/internal/script"
	"github.com/azsim/azsim/scenarios"
)

// builtin is a command of the shell alone. It takes one argument at most.
type builtin struct {
	scenarios.Command
	least int // arguments
	run   func(s *shell, argument string) error
}

func builtins() []builtin {
	command := func(usage, summary string) scenarios.Command {
		name, _, _ := strings.Cut(usage, " ")
		return scenarios.Command{Name: name, Usage: usage, Summary: summary}
	}
	leave := func(*shell, string) error { return errLeave }
	return []builtin{
		{command("undo [N]", "go back N commands, by replaying the others"), 0, (*shell).undo},
		{command("save FILE", "write what has been done as a scenario"), 1, (*shell).save},
		{command("history", "list what has been done"), 0, (*shell).history},
		{command("digest", "print the digest of the run so far"), 0, (*shell).digest},
		{command("kubeconfig [FILE]", "let kubectl reach the paused world"), 0, (*shell).kubeconfig},
		{command("tell nothing|story|writes|everything", "choose how much is told as time passes"), 1, (*shell).tell},
		{command("help [COMMAND]", "list the commands, or explain one"), 0, (*shell).help},
		{command("exit", "leave the shell"), 0, leave},
		{command("quit", "the same as exit"), 0, leave},
	}
}

// commands returns the script's verbs, less those that mean nothing at a prompt,
// and then the shell's own.
func commands() []scenarios.Command {
	all := slices.DeleteFunc(scenarios.Commands(), func(c scenarios.Command) bool {
		return c.Name == "stop" || c.Name == "format" || c.Name == "explored"
	})
	for _, b := range builtins() {
		all = append(all, b.Command)
	}
	return all
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.Name)
	}
	return names
}

func isCommand(name string) bool { return slices.Contains(commandNames(), name) }

func (s *shell) undo(argument string) error {
	n, err := strconv.Atoi(argument)
	if argument == "" {
		n = 1
	} else if err != nil || n < 1 {
		return input.Errorf("", 0, "%.40q is not a number of commands; usage: undo [N]", argument)
	}
	text, earlier := s.session.Script(), s.earlier
	for done := range n {
		if len(earlier) > 0 {
			text, earlier = earlier[len(earlier)-1], earlier[:len(earlier)-1]
			continue
		}
		// What is left came from the scenario that the shell began with.
		var dropped bool
		if text, dropped, err = withoutLast(text); err != nil {
			return err
		} else if !dropped {
			return input.Errorf("", 0, "cannot undo %d: the commands so far number %d", n, done)
		}
	}
	s.earlier, s.next = earlier, text
	return errLeave
}

func (s *shell) save(path string) error {
	if input.IsManifest(path) {
		return input.Errorf(path, 0, "sim would take that for a manifest; give the name the extension .txtar")
	}
	if output.Occupied(path) && filepath.Ext(path) != ".txtar" {
		return input.Errorf(path, 0, "the file exists, and save replaces only one with the extension .txtar")
	}
	// Without stop, a run of the file would go on until the world came to rest.
	text, err := edit(s.session.Script(), func(lines []script.Line) []script.Line {
		return append(script.SavedAt(path, lines), script.Line{Verb: "stop"})
	})
	if err != nil {
		return err
	}
	if s.session.World().Outside(func() { err = output.WriteFile(path, text, 0o666) }); err != nil {
		return err
	}
	s.printf("saved; `%s` gives digest %s\n", format.Command("sim", "run", path), trace.Digest(s.session.World().Trace()))
	return nil
}

func (s *shell) history(string) error {
	file, err := script.Parse(sessionName, s.session.Script())
	if err != nil {
		return err
	}
	for _, line := range file.Lines[1:] { // the first is the format
		s.printf("%s\n", line)
	}
	return nil
}

func (s *shell) digest(string) error {
	s.printf("%s\n", trace.Digest(s.session.World().Trace()))
	return nil
}

var details = map[string]report.Detail{
	"nothing": report.Nothing, "story": report.Story, "writes": report.Writes, "everything": report.Everything,
}

func (s *shell) tell(level string) error {
	detail, ok := details[level]
	if !ok {
		return input.Errorf("", 0, "unknown level %.40q; want nothing, story, writes or everything", level)
	}
	s.narrator.detail = detail
	return nil
}

func (s *shell) help(name string) error {
	all := commands()
	if name == "" {
		for _, c := range all {
			s.printf("  %-11s %s\n", c.Name, c.Summary)
		}
		s.printf("Type help COMMAND for its arguments. Tab completes, and the up arrow recalls.\n")
		return nil
	}
	i := slices.IndexFunc(all, func(c scenarios.Command) bool { return c.Name == name })
	if i < 0 {
		return input.Errorf("", 0, "unknown command %.40q%s", name, input.Suggest(name, commandNames()))
	}
	s.printf("%s\n  %s\n", all[i].Usage, all[i].Summary)
	for _, word := range slices.Sorted(maps.Keys(glossary)) {
		if strings.Contains(all[i].Usage, word) {
			s.printf("%s", glossary[word])
		}
	}
	if name == "fault" || name == "set" || name == "defect" {
		s.printf("%s\n", wrap(fmt.Sprint("One of: ", strings.Join(s.session.Completions()[name], " "))))
	}
	return nil
}

// glossary explains the words that usages share.
var glossary = map[string]string{
	"OBJECTS": "OBJECTS is KIND[/NAME] [in=CLUSTER] [namespace=NAME] [where=CEL] [first=N], such as machinepool/demo-mp-0\n",
	"TARGET":  "TARGET is TYPE[/NAME[/TYPE[/NAME]]], such as virtualMachineScaleSets/demo-mp-0\n",
	"SUBJECT": `SUBJECT is one of these, most with [count=N], [count>=N] or [count<=N]:
  ready | gone | fault NAME
  KIND[/NAME] [CEL]                 machinepool/demo-mp-0 'self.status.readyReplicas == 3'
  azure TARGET [CEL]                azure virtualMachineScaleSets 'self.sku.capacity == 3'
  arm [METHOD] [TARGET] [CEL]       arm PUT virtualMachineScaleSets caller=provider status=2*
  operation [METHOD] [TARGET]       operation PUT virtualMachineScaleSets status=Succeeded
  kube [VERB] [KIND[/NAME]] [CEL]   kube create machine
  reconcile [CONTROLLER[/NAME]]     reconcile azuremachinepool status=error
`,
}

// wrap breaks text into lines that fit a narrow terminal.
func wrap(text string) string {
	const width = 78
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < width {
			lines[last] += "  " + word
		} else {
			lines = append(lines, word)
		}
	}
	return strings.Join(lines, "\n")
}
