{{/* Takes root and file. Prints that file with its links pointed at runbookURL. */}}
{{- define "pacer.linkedFile" -}}
{{- $usual := "https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md" }}
{{- .root.Files.Get (print "files/" .file) | replace $usual (.root.Values.runbookURL | default $usual) }}
{{- end }}

{{/* Takes root and file. Prints its alert rules, which see only this installation's series. */}}
{{- define "pacer.rules" -}}
{{- $scoped := printf "${0},namespace=%q" .root.Release.Namespace }}
{{- regexReplaceAll `\{job=~?"[^"]+"` (include "pacer.linkedFile" .) $scoped | fromYaml | toYaml }}
{{- end }}
