package templates

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pacer-lb/pacer/internal/terminal"
)

// Variables stay in a directive's words as {name}, so that no value can change how a line is read.
// A brace that stands for itself is therefore held as a character that no template may contain.
const (
	openBrace  = "\x02"
	closeBrace = "\x03"
)

var (
	hideBraces = strings.NewReplacer("{", openBrace, "}", closeBrace)
	showBraces = strings.NewReplacer(openBrace, "{", closeBrace, "}")
	formatPart = regexp.MustCompile(`\{\{|\}\}|\{\w+\}|[{}]`)
	lineBreak  = regexp.MustCompile(`\r\n|\r|\n`)
	escape     = regexp.MustCompile(`^\\(x[2-7][0-9A-Fa-f]|[ #\\'"$rnt])`)

	// wordVariables are empty or begin with a space, so they are words of their own.
	wordVariables = strings.Fields(`cookieOptions healthCheckOptions otherOptions healthCheckPortOptions sslCert bindOptions`)
	variables     = strings.Fields(`backend balance mode bindAddr servicePort serverName serverId host host_ipv4 port
		hostname cleanedUpHostname path realm user passwd appId cleanedUpAppId network_allowed proxypath rootpath redirpath haproxy_dir
		healthCheckPath healthCheckProtocol healthCheckPort healthCheckPortIndex healthCheckTimeoutSeconds healthCheckIntervalSeconds
		healthCheckGracePeriodSeconds healthCheckMaxConsecutiveFailures healthCheckFalls sslCerts name bindOpts`)
)

// directive is one line of a template, in the words that HAProxy would see.
type directive struct {
	template string
	// line counts from 1.
	line  int
	text  string
	words []string
	// err says why the line cannot be read. Its words are then only a guess.
	err error
}

// word is empty beyond the last.
func (d directive) word(i int) string {
	if i < len(d.words) {
		return d.words[i]
	}
	return ""
}

// key is the same for two ways to write one directive.
func (d directive) key() string { return strings.Join(strings.Fields(strings.Join(d.words, " ")), " ") }

// parse leaves out blank lines and comments.
func parse(name, text string) (directives []directive) {
	for i, line := range lineBreak.Split(strings.TrimPrefix(text, "\ufeff"), -1) {
		d := directive{template: name, line: i + 1, text: strings.TrimSpace(line)}
		if d.text == "" || d.text[0] == '#' {
			continue
		}
		d.words, d.err = readLine(d.text, !slices.Contains(unformatted, name))
		if d.err != nil {
			d.words = strings.Fields(d.text)
		}
		directives = append(directives, d)
	}
	return directives
}

func readLine(line string, formatted bool) ([]string, error) {
	if strings.ContainsFunc(line, terminal.IsControl) {
		return nil, errors.New("it has a control character")
	}
	if !formatted {
		return splitWords(hideBraces.Replace(line))
	}
	var err error
	line = formatPart.ReplaceAllStringFunc(line, func(part string) string {
		switch name := strings.Trim(part, "{}"); {
		case part == "{{" || part == "}}":
			return hideBraces.Replace(part[:1])
		case slices.Contains(wordVariables, name):
			return " " + part + " "
		case name == "":
			err = errors.New("it has a single brace, where this template needs {{ or }}")
		case !slices.Contains(variables, name):
			err = errors.New("it has a variable that marathon-lb does not fill in")
		}
		return part
	})
	if err != nil {
		return nil, err
	}
	return splitWords(line)
}

// splitWords follows HAProxy: single quotes are literal, and a backslash escapes elsewhere.
func splitWords(line string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	begun := false
	for i := 0; i < len(line) && (line[i] != '#' || quote != 0); i++ {
		switch char := line[i]; {
		case quote != 0 && char == quote:
			quote = 0
		case quote == 0 && (char == '"' || char == '\''):
			quote = char
		case quote == '"' && char == '$' && i+1 < len(line) && line[i+1] != '"':
			return nil, errors.New("it uses a variable of HAProxy's environment")
		case quote != '\'' && char == '\\' && escape.MatchString(line[i:]):
			sequence := escape.FindString(line[i:])
			word.WriteString(hideBraces.Replace(unescape(sequence)))
			i += len(sequence) - 1
		case quote == 0 && (char == ' ' || char == '\t'):
			if begun {
				words = append(words, word.String())
			}
			word.Reset()
			begun = false
			continue
		default:
			word.WriteByte(char)
		}
		begun = true
	}
	if quote != 0 {
		return nil, errors.New("it has a quote that is not closed")
	}
	if begun {
		words = append(words, word.String())
	}
	return words, nil
}

func unescape(sequence string) string {
	if char, _, _, err := strconv.UnquoteChar(sequence, 0); err == nil {
		return string(char)
	}
	return sequence[1:]
}
