# Rules as users have stored them, with every field. Every later version must open this file unchanged.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: logins
  annotations: {derig.dev/reason: A host logs in to power off., derig.dev/order-only: "false"}
spec:
  user:
    group: stored.test
    kind: Host
    namespace: "*"
    selector:
      matchLabels: {tier: core}
      matchExpressions: [{key: rack, operator: In, values: [a, b]}]
  needs:
    group: ""
    kind: Secret
    nameFrom: .spec.login.name
    namespaceFrom: .spec.login.namespace
    allowedNamespaces: [vault]
  onDelete: Hold
  settle: 2s
  timeout: 5m
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata: {name: protected}
spec:
  needs: {group: "", kind: ConfigMap, namespace: vault, name: root}
  onDelete: Deny
  settle: 0s
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata: {name: parts}
spec:
  user: {group: stored.test, kind: Host}
  needs: {group: stored.test, kind: Rack, nameFrom: .metadata.labels.rack}
  onDelete: Cascade
  settle: 0s
---
apiVersion: derig.dev/v1alpha1
kind: RestoreRule
metadata: {name: report}
spec:
  mode: Enforce
  object:
    apiVersion: stored.test/v1
    kind: Rack
    metadata: {name: edge, namespace: vault}
    spec: {tier: core}
    status: {version: "4.11"}
---
apiVersion: derig.dev/v1alpha1
kind: CleanupRule
metadata: {name: instances}
spec:
  for: {group: stored.test, kind: Host}
  lookups:
    rack: {group: stored.test, kind: Rack, nameFrom: .spec.rack}
    plan: {of: rack, group: stored.test, kind: Plan, namespace: vault, nameFrom: .spec.plan}
  values:
    instance_id: {path: .metadata.uid}
    service_id: {of: plan, path: .spec.service}
    plan_id: {of: plan, path: .spec.id}
  serviceBroker:
    url: https://broker.invalid
    secret: {namespace: vault, name: broker-login}
    timeout: 30s
  waitFor: Accepted
  deadline: 1m
  afterDeadline: Keep
---
apiVersion: derig.dev/v1alpha1
kind: CleanupRule
metadata: {name: zones}
spec:
  for: {group: stored.test, kind: Zone}
  values:
    domain: {path: .spec.domain}
  http:
    method: POST
    url: "https://dns.invalid/zones/{domain}"
    secret: {namespace: vault, name: dns-token}
    doneStatuses: [204, 404]
    timeout: 60s
  waitFor: Done
  deadline: 15m
  afterDeadline: Release
---
apiVersion: derig.dev/v1alpha1
kind: CleanupRule
metadata: {name: buckets}
spec:
  for: {group: stored.test, kind: Bucket}
  values:
    BUCKET: {path: .spec.id}
  job:
    namespace: chores
    template:
      spec:
        template:
          spec:
            containers: [{name: empty, image: images.invalid/storage:1}]
  waitFor: Done
  deadline: 15m
  afterDeadline: Release
