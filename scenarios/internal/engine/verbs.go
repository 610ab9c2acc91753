package engine

import "github.com/azsim/azsim/internal/script"

// Verb is a command of the script language.
type Verb struct {
	Name, Usage, Summary string

	parse func(*checker, *arguments) (action, error)
}

// Verbs returns every command, in the order of docs/script.md.
func Verbs() []Verb {
	return []Verb{
		{"apply", "apply FILE [NAME=VALUE]... [in=CLUSTER]", "create or update the objects of a manifest", parseApply},
		{"patch", "patch OBJECTS PATCH [subresource=status]", "apply a merge patch in JSON or YAML", parsePatch},
		{"scale", "scale OBJECTS N", "set spec.replicas", parseScale},
		{"annotate", "annotate OBJECTS KEY=VALUE|KEY-...", "set or remove annotations", parseMetadata("annotations")},
		{"label", "label OBJECTS KEY=VALUE|KEY-...", "set or remove labels", parseMetadata("labels")},
		{"delete", "delete OBJECTS", "ask for deletion, without waiting", parseDelete},

		{"advance", "advance DURATION", "let time pass", parseAdvance},
		{"await", "await SUBJECT [within=DURATION]", "run until something holds or happens", parseAwait},
		{"settle", "settle [quiet=DURATION] [within=DURATION]", "run until nothing changes", parseSettle},
		{"rest", "rest", "run until nothing changes, end the faults, and judge the world at rest", parseRest},
		{"step", "step [N] [reconcile]", "run N events, or N reconciles", parseStep},
		{"expect", "expect SUBJECT", "fail unless something holds now", parseExpect},
		{"require", "require SUBJECT", "expect, even under added faults", parseRequire},

		{"program", "program NAME SOURCE [VARIABLE=VALUE|/PATH=FILE]... [in=CLUSTER] [-- ARG...]",
			"run a controller's own binary", parseProgram},
		{"install", "install FILE [CONTAINER=SOURCE|VARIABLE=VALUE]... [as=NAME] [in=CLUSTER]",
			"install a release manifest, and run its containers", parseInstall},
		{"crash", "crash PROCESS", "kill a process", parseCrash},
		{"start", "start PROCESS", "start a crashed process", parseStart},
		{"restart", "restart PROCESS", "crash a process and start it at once", parseRestart},
		{"terminate", "terminate PROCESS", "send a program SIGTERM, and kill it after its grace period", parseTerminate},
		{"upgrade", "upgrade PROCESS SOURCE", "terminate a program, and start it as another binary", parseUpgrade},
		{"move", "move [start|finish] [like=clusterctl] [within=DURATION]",
			"carry every Cluster to the other management cluster", parseMove},

		{"fault", "fault KIND [METHOD] [TARGET] [KEY=VALUE]... [as=NAME]", "inject a fault", parseFault},
		{"release", "release [NAME]", "let go of what a fault holds", parseRelease},
		{"clear", "clear [NAME]", "release and remove a fault", parseClear},
		{"outside", "outside scale|tag|delete|evict|post|patch|put|secret TARGET ...",
			"change Azure behind the controllers' backs", parseOutside},
		{"autoscaler", "autoscaler start|increase|delete|cleanup|refresh|size|instances|template ...",
			"drive the autoscaler", parseAutoscaler},

		{"set", "set NAME=VALUE...", "change a setting", parseSet},
		{"mark", "mark NAME", "name this moment, for since=", parseMark},
		{"repeat", "repeat N [every=DURATION] COMMAND", "run a command N times", parseRepeat},
		{"try", "try COMMAND", "run a command, and go on if it fails", parseTry},
		{"bundled", "bundled [COMMAND]", "run a command, or the whole scenario, only with the bundled provider", parseBundled},
		{"show", "show OBJECTS|azure|instances|operations|buckets|requests|faults|processes|pending", "print a table", parseShow},
		{"twin", "twin", "require the same end as without faults", parseTwin},
		{"stop", "stop", "end the run without waiting for rest", parseStop},

		{"world", "world bare", "run without Cluster API", parseWorld},
		{"format", "format " + formatVersion, "give the version of the language", parseFormat},
		{"seed", "seed N", "choose the seed", parseSeed},
		{"defect", "defect NAME...", "switch on historical bugs", parseDefect},
		{"tolerate", "tolerate INVARIANT [TEXT]", "go on past a known failure", parseTolerate},
		{"explored", "explored", "let only invariants and require judge the run", parseExplored},
		{script.BinaryVerb, "binary SOURCE FINGERPRINT", "say which build of a program a saved file was made with", parseBinary},
	}
}
