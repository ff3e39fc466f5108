package elb

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pacer-lb/pacer/internal/document"
)

// maxTextLength bounds what functions may build. The longest property that is read has 1,024 characters.
const maxTextLength = 4096

var (
	heatFunctions = []string{
		"get_param", "get_resource", "list_join", "get_attr", "get_file", "str_replace", "str_split", "repeat",
		"if", "list_concat", "list_concat_unique", "map_merge", "map_replace", "filter", "yaql",
	}
	placeholder = regexp.MustCompile(`\$\{[^}]*\}`)
)

// call recognises a function in its long form, {Ref: x}, and in its short one, !Ref x.
func (v value) call() (name string, argument value, ok bool) {
	if v.node.Kind != document.Mapping || len(v.node.Items) != 1 {
		return "", v, false
	}
	name, short := strings.CutPrefix(v.node.Items[0].Key, "!")
	if short && name != "Ref" {
		name = "Fn::" + name
	}
	if name != "Ref" && !strings.HasPrefix(name, "Fn::") && !slices.Contains(heatFunctions, name) {
		return "", v, false
	}
	return name, v.with(v.node.Items[0]), true
}

// resolve replaces a function by its result.
func (v value) resolve() value {
	if v.node == nil {
		return v
	}
	name, argument, ok := v.call()
	switch {
	case !ok:
		return v
	case name == "Ref", name == "get_param", name == "get_resource":
		target, ok := argument.text()
		if !ok {
			return v.asFailed()
		}
		return v.lookUp(target, name)
	case name == "Fn::Join", name == "list_join":
		return v.join(argument)
	case name == "Fn::Sub":
		return v.substitute(argument)
	}
	return v.fail("the function %s is not supported; write its result, or use a parameter", quote(name))
}

// asFailed is a value whose fault has been reported.
func (v value) asFailed() value {
	v.node, v.failed = nil, true
	return v
}

func (v value) lookUp(name, function string) value {
	_, isResource := v.t.resources[name]
	declaration, isParameter := v.t.parameters[name]
	given, isGiven := v.t.given[name]
	switch {
	case name == "AWS::NoValue":
		return v.with(nil)
	case isResource && (function == "get_resource" || (function == "Ref" && !isParameter)):
		return v.withText(name)
	case isGiven:
		v = v.withText(given)
	case isParameter && declaration.object().section("Default").node != nil:
		v = v.with(declaration.object().section("Default").node).resolve()
	case isParameter || isPseudo(name):
		return v.fail("the parameter %s has no default; give it with --parameter", quote(name))
	default:
		return v.fail("%s finds nothing called %s", function, quote(name))
	}
	v.parameter = true
	return v
}

// isPseudo recognises the parameters that a stack is given and a template does not declare, such as AWS::StackName.
func isPseudo(name string) bool {
	return strings.HasPrefix(name, "AWS::") || strings.HasPrefix(name, "OS::")
}

func (v value) join(argument value) value {
	arguments := argument.list(2)
	if len(arguments) != 2 {
		return v.fail("a join takes a separator and a list")
	}
	separator, ok := arguments[0].text()
	var parts []string
	length := 0
	for _, item := range arguments[1].list(maxTextLength) {
		part, read := item.text()
		if !ok || !read {
			return v.asFailed()
		}
		length += len(part) + len(separator)
		if length > maxTextLength {
			return v.fail("is longer than %d characters", maxTextLength)
		}
		parts = append(parts, part)
	}
	return v.withText(strings.Join(parts, separator))
}

func (v value) substitute(argument value) value {
	pattern, ok := argument.text()
	length := len(pattern)
	if length > maxTextLength {
		return v.fail("is longer than %d characters", maxTextLength)
	}
	text := placeholder.ReplaceAllStringFunc(pattern, func(match string) (part string) {
		name := match[2 : len(match)-1]
		if literal, escaped := strings.CutPrefix(name, "!"); escaped {
			return "${" + literal + "}"
		}
		if ok && length <= maxTextLength {
			part, ok = v.lookUp(name, "Ref").text()
			length += len(part)
		}
		return part
	})
	switch {
	case !ok:
		return v.asFailed()
	case length > maxTextLength:
		return v.fail("is longer than %d characters", maxTextLength)
	}
	return v.withText(text)
}
