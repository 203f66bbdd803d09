{{/* The controller and `derig uninstall` know the install by this name and label, so neither follows the release. */}}
{{- define "derig.metadata" -}}
name: derig-controller
labels: {app.kubernetes.io/name: derig}
{{- end }}

{{- define "derig.namespaced" -}}
{{ include "derig.metadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "derig.pods" -}}
{app.kubernetes.io/name: derig, app.kubernetes.io/component: controller}
{{- end }}

{{- define "derig.subjects" -}}
[{kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: derig-controller}]
{{- end }}
