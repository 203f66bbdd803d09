apiVersion: v1
kind: ServiceAccount
metadata: {{- include "derig.namespaced" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "derig.metadata" . | nindent 2 }}
rules:
  - {apiGroups: [derig.dev], resources: [dependencyrules, cleanuprules], verbs: [get, list, watch, patch]}
  - {apiGroups: [derig.dev], resources: [restorerules], verbs: [get, list, watch]}
  - apiGroups: [derig.dev]
    resources: [dependencyrules/status, restorerules/status, cleanuprules/status]
    verbs: [patch]
  - {apiGroups: [derig.dev], resources: [cleanuprecords], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [derig-controller]
    verbs: [get, list, watch, delete{{ if .Values.drainNamespaces }}, create, patch{{ end }}]
  {{- if .Values.drainNamespaces }}
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch, patch, delete]}
  {{- end }}
  {{- range .Values.clusterRules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "derig.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: derig-controller}
subjects: {{ include "derig.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "derig.namespaced" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [derig-controller], verbs: [get]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [derig-controller], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "derig.namespaced" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: derig-controller}
subjects: {{ include "derig.subjects" . }}
{{- range $namespace, $rules := .Values.cleanupRules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: derig-controller-cleanup
  namespace: {{ $namespace | quote }}
  labels: {app.kubernetes.io/name: derig}
rules: {{ toJson $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: derig-controller-cleanup
  namespace: {{ $namespace | quote }}
  labels: {app.kubernetes.io/name: derig}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: derig-controller-cleanup}
subjects: {{ include "derig.subjects" $ }}
{{- end }}
