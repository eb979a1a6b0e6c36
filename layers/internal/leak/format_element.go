package leak

import (
	"slices"
	"strings"

	"github.com/spanmend/spanmend/layers/internal/lenient"
)

const (
	formatElement = "element"
	formatToolTag = "tool_tag"

	cdataOpen, cdataClose = "<![CDATA[", "]]>"
)

// The tags of a call that is written as XML elements.
var (
	// callTags hold a call. Those that are false also hold data, such as a tool's definition.
	callTags      = map[string]bool{"tool_call": true, "function_call": true, "tool_use": true, "use_tool": true, "invoke": true, "function": false, "tool": false}
	nameTags      = []string{"name", "tool_name", "function_name", "tool"}
	argumentsTags = []string{"parameters", "arguments", "params", "args", "input", "tool_input"}
	parameterTags = []string{"parameter", "param", "argument", "arg"}
)

// readElementCall reads a call whose name is an attribute, as in <tool_call name="NAME">, or a
// child, as in <function><name>NAME</name>. A delimiter may have been the call's tag.
func readElementCall(c *cursor) bool {
	outer, name := tag{name: "tool_call"}, c.takeNameElement()
	sure := c.afterOpener
	if name == "" {
		outer, _ = c.tag()
		onlyForCalls, holdsCall := callTags[outer.name]
		if !holdsCall || outer.closing || outer.name == functionMarkup.call && strings.HasPrefix(outer.rest, "=") {
			return false
		}
		c.at, sure = outer.end, sure || onlyForCalls
		if name = outer.nameArgument(); name == "" {
			name = c.takeNameElement()
		}
	}
	c.skipSpace()
	next, _ := c.tag()
	hasArguments := slices.Contains(argumentsTags, next.name) || next.opensParameter()
	offered := name != "" && c.offered(name) && (hasArguments || outer.end > 0 && next.name != "description")
	if name == "" || !sure && !offered && (!hasArguments || outer.end == 0) {
		return false
	}
	marked := c.marked
	c.addElementCall(name, outer, elementMarkup(outer.name, next))
	c.marked = marked || sure || offered
	return true
}

// readToolTag reads Cline's <NAME><KEY>VAL</KEY></NAME>, which only the name of a tool on offer tells from other XML.
func readToolTag(c *cursor) bool {
	t, ok := c.tag()
	if !ok || t.closing || strings.TrimSpace(t.rest) != "" || !c.namesTool(t.name) {
		return false
	}
	c.at = t.end
	if c.skipSpace(); !t.empty && c.peek() != '<' && c.peek() != '{' {
		return false
	}
	next, _ := c.tag()
	return c.addElementCall(t.name, t, elementMarkup(t.name, next))
}

// takeNameElement moves past <name>NAME</name> or its like, if it comes next, and returns NAME.
func (c *cursor) takeNameElement() string {
	ahead := *c
	ahead.skipSpace()
	t, ok := ahead.tag()
	if !ok || t.closing || t.rest != "" || !slices.Contains(nameTags, t.name) {
		return ""
	}
	ahead.at = t.end
	ahead.skipSpace()
	name := ahead.name()
	if name == "" || !ahead.takeCloser(t.name) {
		return ""
	}
	c.at = ahead.at
	return name
}

func (t tag) opensParameter() bool {
	return !t.closing && slices.Contains(parameterTags, t.name) && t.nameArgument() != ""
}

// elementMarkup returns the markup of the parameters inside the given element, which the first of them shows.
func elementMarkup(element string, first tag) *markup {
	m := markup{opener: invokeMarkup.opener, closer: invokeMarkup.closer, readMember: elementMember}
	if first.opens(glmMarkup.opener) {
		m = glmMarkup
	} else if first.opensParameter() {
		m.opener, m.closer = first.name, first.name
	}
	m.call = element
	return &m
}

// addElementCall adds the call whose opening tag and name have been read. Its arguments
// come next, as JSON or as parameters, inside an element such as <parameters> or not.
func (c *cursor) addElementCall(name string, outer tag, m *markup) bool {
	c.marked = true
	if outer.hasOtherAttributes() {
		return c.addBroken(name, lenient.Syntax) // They may be the arguments.
	}
	if outer.empty {
		return c.add(name, noArguments())
	}
	c.skipSpace()
	wrapper, _ := c.tag()
	if declared, _ := c.takes(name, wrapper.name); declared || wrapper.closing || !slices.Contains(argumentsTags, wrapper.name) {
		return c.addArguments(name, m)
	}
	c.at = wrapper.end
	if c.skipSpace(); wrapper.empty {
		c.add(name, noArguments())
	} else {
		first, _ := c.tag()
		c.addArguments(name, elementMarkup(wrapper.name, first))
	}
	return c.endCall(m)
}

// addArguments adds a call whose JSON or parameters come next, and moves past the closer of m.call.
func (c *cursor) addArguments(name string, m *markup) bool {
	if c.take(cdataOpen) || c.peek() == '{' || c.peek() == '`' {
		c.addJSONCall(name)
		c.skipSpace()
		c.take(cdataClose)
		c.dropEnvelope()
		return c.endCall(m)
	}
	first, _ := c.tag()
	c.addTaggedCall(name, m)
	arguments := &c.calls[len(c.calls)-1].Arguments
	mayTake := func(member lenient.Value) bool {
		key, _, _ := strings.Cut(member.Key, ".")
		declared, known := c.takes(name, member.Key)
		parent, _ := c.takes(name, key)
		return declared || parent || !known
	}
	// Elements of which none is named after a parameter are some other markup, such as <key> and <value>.
	if items := arguments.Value.Items; arguments.Whole() && len(items) > 0 && !first.opensParameter() && !slices.ContainsFunc(items, mayTake) {
		arguments.Fault = lenient.Syntax
	}
	return true
}

// dropEnvelope takes the last call's arguments out of JSON that names the tool again.
func (c *cursor) dropEnvelope() {
	call := &c.calls[len(c.calls)-1]
	name, arguments, other := splitCall(&call.Arguments.Value)
	if name == nil || arguments == nil || other || name.Text != call.Name {
		return
	}
	if declared, _ := c.takes(call.Name, arguments.Key); !declared {
		call.Arguments.Value = *arguments
	}
}

func elementMember(c *cursor, m *markup, t tag, call *Call) (member lenient.Value) {
	switch {
	case t.opens(m.opener) && strings.HasPrefix(t.rest, "="):
		return functionParameter(c, m, t, call)
	case t.opens(m.opener) && t.nameArgument() != "":
		member = invokeParameter(c, m, t, call)
	case strings.TrimSpace(t.rest) != "":
		call.Arguments.Fault = lenient.Syntax
	default:
		member = untyped(t.name, c.readElementText(t, m, &call.Arguments))
	}
	if inside, opened := strings.CutPrefix(strings.TrimSpace(member.Text), cdataOpen); opened {
		if text, after, closed := strings.Cut(inside, cdataClose); closed && after == "" {
			member.Text = text
		}
	}
	return member
}

// readElementText reads up to the closer that pairs with opener and is followed by more of the call.
func (c *cursor) readElementText(opener tag, m *markup, arguments *lenient.Parsed) string {
	if c.at = opener.end; opener.empty {
		return ""
	}
	depth, fault := 0, lenient.Cut
	for at, t := range tags(c.Text, opener.end) {
		switch {
		case t.opens(opener.name) && !t.empty:
			depth++
		case t.closes(opener.name) && depth > 0:
			depth--
		case t.closes(opener.name):
			if rest := strings.TrimLeft(c.Text[t.end:], " \t\r\n"); rest == "" || rest[0] == '<' {
				c.at = t.end
				return withoutLayout(c.Text[opener.end:at])
			}
		case m.endsCall(t):
			fault = lenient.Syntax
		}
	}
	c.at, arguments.Fault = len(c.Text), fault
	return c.Text[opener.end:]
}

// withoutLayout drops the line ends around a value that has lines of its own. An indented
// closer shows that the elements are indented too, so a value of one line is then trimmed.
func withoutLayout(text string) string {
	if !strings.HasPrefix(text, "\n") && !strings.HasPrefix(text, "\r\n") {
		return text
	}
	unindented := strings.TrimRight(text, " \t")
	if unindented == text || !strings.HasSuffix(unindented, "\n") {
		return unwrapLines(text)
	}
	if text = unwrapLines(unindented); !strings.Contains(text, "\n") {
		return strings.TrimSpace(text)
	}
	return text
}
