package synth

import (
	"fmt"
	"strings"
	"time"
)

// An agent plays one task.
type agent struct {
	Release
	recorder
	task int
	main thread
	// failed is set once the task can no longer succeed.
	failed bool
}

// errs reports whether the model makes a mistake, given its chance at a Sloppiness of 1.
func (a *agent) errs(chance float64) bool { return a.random.Float64() < chance*a.Sloppiness }

func (a *agent) area() string { return areas[a.task%len(areas)] }

func (a *agent) work() {
	a.main.tools = tools
	a.userTurn(fmt.Sprintf("Ticket %d: double the limits of the %s package.", a.task, a.area()), a.edit)
	if !a.failed {
		a.userTurn("Run the tests, please.", a.test)
	}
	if !a.failed {
		answer := "Yes, go ahead."
		if a.errs(0.08) {
			answer, a.failed = "Yes, but rename the branch first.", true
		}
		a.userTurn(answer, a.publish)
	}
	// Some tasks go wrong in ways that leave no sign in the trace.
	a.failed = a.failed || a.random.Float64() < 0.1
	root := a.turn(a.summarize).Attributes()
	root.PutBool("task.success", !a.failed)
	root.PutInt("task.id", int64(a.task))
}

func (a *agent) userTurn(message string, work func()) {
	a.now = a.now.Add(time.Duration(10+a.random.IntN(30)) * time.Second)
	a.main.add("user", text(message))
	a.turn(work).Attributes().PutInt("task.id", int64(a.task))
}

// say has the model answer in the main thread.
func (a *agent) say(finish string, parts ...object) {
	a.main.system = guidelines
	if a.ClockInPrompt {
		a.main.system = "The time is " + a.now.Format(time.TimeOnly) + ".\n" + guidelines
	}
	if a.random.Float64() < 0.01 {
		a.refusal(&a.main, "overloaded_error", "529 Overloaded")
	}
	if len(a.main.messages) > 2 && a.errs(0.01) {
		a.refusal(&a.main, "invalid_request_error", "400 messages.1.content.0: Invalid `signature` in `thinking` block")
	}
	a.reply(&a.main, finish, parts...)
}

// use has the model call a tool, at times only after a garbled try, and runs it. A result that starts with FAIL is an error.
func (a *agent) use(name string, arguments object, result string) {
	clean := encode(arguments)
	call := func(arguments any) object {
		return object{"type": "tool_call", "id": "call_" + a.newID().String(), "name": name, "arguments": arguments}
	}
	answer := func(call object, result string) {
		a.main.add("tool", object{"type": "tool_call_response", "id": call["id"], "response": result})
	}
	for _, fault := range []struct {
		chance            float64
		finish, arguments string
	}{{0.06, "tool_calls", strings.TrimSuffix(clean, "}") + ",}"}, {0.04, "tool_calls", encode(object{"arguments": arguments})}, {0.03, "length", clean[:len(clean)-5]}} {
		if garbled := call(fault.arguments); a.errs(fault.chance) {
			a.say(fault.finish, garbled)
			answer(garbled, "The arguments could not be read. Try again.")
			break
		}
	}
	request := call(arguments)
	a.say("tool_calls", request)
	span := a.record("execute_tool", name, time.Duration(20+a.random.IntN(400))*time.Millisecond)
	span.Attributes().PutStr("gen_ai.tool.name", name)
	span.Attributes().PutStr("gen_ai.tool.call.id", fmt.Sprint(request["id"]))
	span.Attributes().PutStr("gen_ai.tool.call.arguments", clean)
	span.Attributes().PutStr("gen_ai.tool.call.result", result)
	if strings.HasPrefix(result, "FAIL") {
		fail(span, "tool_error", result)
	}
	answer(request, result)
}

func (a *agent) edit() {
	a.recall()
	for i := range a.Files {
		limit, value := limits[(a.task+i)%len(limits)], 10+a.random.IntN(90)
		path := fmt.Sprintf("%s/%s%d.go", a.area(), strings.ToLower(limit), i)
		a.use("read_file", object{"path": path}, sourceFile(a.random, a.area(), limit, value))
		edit := func(indent string, old int) object {
			const lines = "%[1]s}\n%[1]sreturn %[2]d\n"
			return object{"path": path, "old_string": fmt.Sprintf(lines, indent, old), "new_string": fmt.Sprintf(lines, indent, 2*value)}
		}
		if a.errs(0.12) {
			a.use("edit_file", edit("    ", value), "FAIL: old_string is not in the file")
		} else if a.errs(0.06) {
			a.use("edit_file", edit("\t", value+100), "FAIL: old_string is not in the file")
		}
		a.use("edit_file", edit("\t", value), "Edited "+path)
	}
	a.say("stop", text("I doubled the limits."))
}

// recall searches the agent's memory and the repository's documents.
func (a *agent) recall() {
	record := func(id, content, source string, time int) object {
		return object{"id": id, "content": content, "metadata": object{"key": "branch", "source": source, "time": time}}
	}
	records := []object{record("m1", "Pull requests go to main.", "user", 1)}
	if a.random.Float64() < 0.15 {
		records = append(records, record("m2", "Pull requests go to develop.", "user", 2))
	}
	a.record("search_memory", "notes", 30*time.Millisecond).Attributes().PutStr("gen_ai.memory.records", encode(records))

	query, documents := a.area()+" limits", []object{{"id": "limits.md", "score": 0.82}, {"id": a.area() + ".md", "score": 0.77}}
	if a.errs(0.2) {
		query, documents = "where do I find all of the limits that the "+a.area()+" package has", []object{}
	}
	search := a.record("retrieval", "docs", 80*time.Millisecond).Attributes()
	search.PutStr("gen_ai.retrieval.query.text", query)
	search.PutStr("gen_ai.retrieval.documents", encode(documents))
}

func (a *agent) test() {
	arguments := object{"package": "./" + a.area()}
	switch {
	case a.errs(0.12):
		for range 4 {
			a.use("run_tests", arguments, "FAIL: the database is not reachable")
		}
		a.say("stop", text("The tests keep failing."))
	case a.errs(0.1):
		a.say("stop", text("<tool_call>\n"+encode(object{"name": "run_tests", "arguments": arguments})+"\n</tool_call>"))
	case a.errs(0.06):
		a.say("stop", text("The edits are in place. Now let me run the tests:"))
	default:
		a.use("run_tests", arguments, "ok")
		a.say("stop", text("The tests pass. Shall I open a pull request?"))
		return
	}
	a.failed = true
}

func (a *agent) publish() {
	a.use("open_pull_request", object{"title": "Double the limits of " + a.area()}, fmt.Sprintf("Opened pull request %d", 700+a.task))
	a.say("stop", text("The pull request is open."))
}

// summarize has a second agent label the work, as structured output.
func (a *agent) summarize() {
	t := thread{system: "Label the change as JSON, for example with bug_fix."}
	label, invented := "config_change", []string{"tuning", "settings", "Config Change"}
	if a.ListsLabels {
		t.system = "Label the change as JSON with one of: " + strings.Join(labels, ", ") + "."
	} else if a.random.Float64() < 0.45 {
		label = invented[a.random.IntN(len(invented))]
	}
	summary := encode(object{"label": label, "files_changed": a.Files})
	if a.errs(0.2) {
		summary = "Here is the summary:\n```json\n" + summary + "\n```"
	}
	t.add("user", text(fmt.Sprintf("Ticket %d doubled the limits in %d files.", a.task, a.Files)))
	attributes := a.reply(&t, "stop", text(summary)).Attributes()
	attributes.PutStr("gen_ai.agent.name", "labeller")
	attributes.PutStr("gen_ai.output.type", "json")
	attributes.PutStr("gen_ai.request.structured_output_schema", summarySchema)
}
