package leak

import (
	"slices"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

// The keys of a call that is written as a JSON object.
var (
	nameKeys     = []string{"name", "tool_name", "tool", "function", "action"}
	argumentKeys = []string{"arguments", "parameters", "args", "input", "params", "tool_input", "action_input"}
	ignoredKeys  = []string{"type", "id", "tool_call_id", "call_id", "index"}
)

// readJSON reads {"name": NAME, "arguments": JSON} or a list of them, as Hermes,
// Qwen, older Mistral, Llama and Cohere write it, and OpenAI's own form.
func readJSON(c *cursor) bool {
	fenced := c.afterOpener && c.take(fence)
	if fenced {
		c.name()
		c.skipSpace()
	}
	if c.peek() != '{' && c.peek() != '[' {
		return false
	}
	bracket := c.at
	parsed, next, ok := c.At(bracket)
	c.resume, c.at = next, next
	if !ok {
		return false
	}
	if fenced {
		c.skipSpace()
		c.take(fence)
	}
	c.checkEnd(&parsed)
	count := len(c.calls)
	objects := callObjects(&parsed)
	for i := range objects {
		if !c.addCallObject(&objects[i], &parsed, i == len(objects)-1) {
			c.calls = c.calls[:count]
			break
		}
	}
	if len(c.calls) > count {
		return true
	}
	if c.namelessArguments(&parsed) {
		return c.addBroken("", lenient.Syntax)
	}
	if (c.afterOpener || count > 0 && !parsed.Whole()) && (c.Text[bracket] == '{' || len(objects) > 0) {
		return c.addBroken("", faultOr(parsed.Fault, lenient.Syntax))
	}
	return false
}

// namelessArguments reports whether parsed is an object before a call's closer, and so what is left of a call that lost its name.
func (c *cursor) namelessArguments(parsed *lenient.Parsed) bool {
	end := c.at
	if parsed.Whole() && parsed.Value.Kind == lenient.Object {
		for _, name := range [...]string{functionMarkup.call, invokeMarkup.call, glmMarkup.call} {
			c.takeCloser(name)
		}
	}
	c.marked = c.marked || c.at > end
	return c.at > end
}

// faultOr returns the fault to give a value that could not be read as a call: ifWhole if it has none, and Cut if it was left open.
func faultOr(fault, ifWhole lenient.Fault) lenient.Fault {
	switch fault {
	case 0:
		return ifWhole
	case lenient.Unclosed:
		return lenient.Cut
	}
	return fault
}

// callObjects returns the objects in parsed that would each be a call.
func callObjects(parsed *lenient.Parsed) []lenient.Value {
	v := &parsed.Value
	if list := v.Member("tool_calls"); list != nil && len(v.Items) == 1 {
		v = list
	}
	if v.Kind == lenient.Object {
		return []lenient.Value{*v}
	}
	if len(v.Items) == 0 || v.Items[0].Kind != lenient.Object {
		return nil
	}
	return v.Items
}

// addCallObject adds the call that v is, if it is one. last says that v ends parsed, and so holds any fault of parsed.
func (c *cursor) addCallObject(v *lenient.Value, parsed *lenient.Parsed, last bool) bool {
	name, arguments, other := splitCall(unwrapCall(v))
	broken := last && !parsed.Whole()
	// After a call, an object that is cut before it shows anything else was the next one.
	isNextCall := c.sawCall && parsed.Fault <= lenient.Cut && !other
	switch {
	case broken && (len(c.calls) > 0 || isNextCall) && (name == nil || arguments == nil):
		return c.addBroken("", faultOr(parsed.Fault, 0))
	case name == nil || !c.afterOpener && (other || !c.meantAsCall(name, arguments)):
		return false
	case other && arguments == nil:
		// The other keys may be the arguments, so the call cannot be taken to have none.
		return c.addBroken(name.Text, faultOr(parsed.Fault, lenient.Syntax))
	}
	call := Call{Name: name.Text, Arguments: noArguments()}
	if arguments != nil && !isEmpty(arguments, parsed) {
		call.Arguments.Value = *arguments
	}
	call.Arguments.Changes = parsed.Changes
	if other {
		// A member beside the arguments may be one of them, put outside by a stray closer.
		call.Arguments.Fault = lenient.Syntax
	}
	switch {
	case !last || parsed.Whole():
	case parsed.Fault == lenient.Unclosed && arguments == nil:
		call.Arguments = lenient.Parsed{Fault: lenient.Cut}
	case parsed.Fault == lenient.Unclosed && !arguments.Open:
		call.AutoClosed = true
	default:
		call.Arguments.Fault = parsed.Fault
	}
	c.calls = append(c.calls, call)
	return true
}

// unwrapCall returns the call inside a provider's envelope, or v if it has none.
func unwrapCall(v *lenient.Value) *lenient.Value {
	for _, key := range [...]string{"function", "function_call", "functionCall"} {
		if inner := v.Member(key); inner != nil && inner.Kind == lenient.Object {
			v = inner
		}
	}
	return v
}

func isEmpty(arguments *lenient.Value, parsed *lenient.Parsed) bool {
	return arguments.Kind == lenient.Null || arguments.Kind == lenient.String && arguments.Text == "" && parsed.Whole()
}

// splitCall returns v's name and arguments, and whether it has a member that a call would not have.
func splitCall(v *lenient.Value) (name, arguments *lenient.Value, other bool) {
	for i := range v.Items {
		switch member := &v.Items[i]; {
		case name == nil && member.Kind == lenient.String && slices.Contains(nameKeys, member.Key):
			name = member
		case arguments == nil && slices.Contains(argumentKeys, member.Key):
			arguments = member
		case !slices.Contains(ignoredKeys, member.Key):
			other = true
		}
	}
	return name, arguments, other
}

// meantAsCall tells a call that has no call tokens around it from data that has a name, and from a tool's definition.
func (c *cursor) meantAsCall(name, arguments *lenient.Value) bool {
	if arguments == nil {
		return name.Key == "name" && c.offered(name.Text)
	}
	if kind := arguments.Member("type"); kind != nil && kind.Text == "object" && arguments.Member("properties") != nil {
		return false
	}
	plain := name.Key == "name" && arguments.Key == "arguments" && arguments.Kind != lenient.Array
	return plain || c.offered(name.Text)
}
