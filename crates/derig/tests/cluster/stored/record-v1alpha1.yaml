# A debt as the controller has stored it, with every field. Every later version must open this file unchanged.
apiVersion: derig.dev/v1alpha1
kind: CleanupRecord
metadata:
  name: instances-7e41c5d2-0b9c-4c57-9a53-2f6f3d1e8a10
  labels: {derig.dev/rule: instances}
spec:
  rule: instances
  ruleSpec:
    for: {group: stored.test, kind: Host}
    values:
      instance_id: {path: .metadata.name}
      service_id: {path: .spec.service}
      plan_id: {path: .spec.plan}
    serviceBroker: {url: https://broker.invalid}
  object: {group: stored.test, kind: Host, namespace: shop, name: queue, uid: 7e41c5d2-0b9c-4c57-9a53-2f6f3d1e8a10}
  values: {instance_id: queue, service_id: messaging, plan_id: small}
  recordUid: 5d0f6c1e-93a4-4b7b-8f0e-6a1c2b3d4e5f
status:
  phase: InProgress
  message: the broker answered 503
  owedSince: "2026-01-01T00:00:00Z"
  nextAttempt: "2026-01-01T00:10:00Z"
  failures: 3
  operation: task-10
