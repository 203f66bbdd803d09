apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: olm-subscription-reinstalls
  annotations:
    derig.dev/reason: A Subscription with automatic approval makes OLM install its operator again.
    derig.dev/source: https://github.com/operator-framework/olm-docs/blob/03652ae3878bc7bef4361599e0675b4e9630afa2/content/en/docs/Tasks/uninstall-operator.md
spec:
  for: {group: operators.coreos.com, kind: Subscription}
  unless:
    - {path: .spec.installPlanApproval, equals: Manual}
  manages:
    objects:
      - object:
          group: operators.coreos.com
          kind: ClusterServiceVersion
          namespace: "{.metadata.namespace}"
          name: "{.status.installedCSV}"
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: olm-service-version-reinstalls
  annotations:
    derig.dev/reason: OLM recreates what it installed for a ClusterServiceVersion.
    derig.dev/source: https://github.com/operator-framework/operator-lifecycle-manager/blob/07b7aa7a4b3047d8ac60f4d8a06aa124cf6d26e2/pkg/controller/install/deployment.go
spec:
  for: {group: operators.coreos.com, kind: ClusterServiceVersion}
  manages:
    objects:
      - labelled:
          olm.owner: "{.metadata.name}"
          olm.owner.namespace: "{.metadata.namespace}"
