package gitops

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pacer-lb/pacer/api/v1alpha1"
	"github.com/pacer-lb/pacer/internal/cli/render"
)

// withComments prints obj with the comments that people put in the old text. Those of a field that has gone move to the end.
func withComments(obj *v1alpha1.LoadBalancerService, old string) (string, error) {
	text, err := toYAML(obj)
	if err != nil {
		return "", err
	}
	var from, to yaml.Node
	if err := yaml.Unmarshal([]byte(old), &from); err != nil {
		return "", err
	}
	if len(commentsIn(&from)) == 0 {
		return text, nil
	}
	if err := yaml.Unmarshal([]byte(text), &to); err != nil {
		return "", err
	}
	moveComments(&from, &to)
	to.FootComment = strings.TrimSpace(strings.Join(append(commentsIn(&from), to.FootComment), "\n"))
	out, err := render.EncodeYAML(&to)
	return string(out), err
}

// moveComments takes each comment that has a place in to, and leaves the others in from.
func moveComments(from, to *yaml.Node) {
	if from.Kind != to.Kind || from.Kind != yaml.ScalarNode && from.Style != to.Style {
		return
	}
	to.HeadComment, to.LineComment, to.FootComment = from.HeadComment, from.LineComment, from.FootComment
	from.HeadComment, from.LineComment, from.FootComment = "", "", ""
	if from.Kind != yaml.MappingNode {
		for i := range min(len(from.Content), len(to.Content)) {
			moveComments(from.Content[i], to.Content[i])
		}
		return
	}
	for i := 0; i < len(from.Content); i += 2 {
		if j := keyIndex(to, from.Content[i].Value); j >= 0 {
			moveComments(from.Content[i], to.Content[j])
			moveComments(from.Content[i+1], to.Content[j+1])
		}
	}
}

func commentsIn(node *yaml.Node) (comments []string) {
	for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
		if comment != "" {
			comments = append(comments, comment)
		}
	}
	for _, inner := range node.Content {
		comments = append(comments, commentsIn(inner)...)
	}
	return comments
}

func keyIndex(node *yaml.Node, key string) int {
	for i := 0; i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return i
		}
	}
	return -1
}
