apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: cluster-api-deletes-cluster
  annotations:
    derig.dev/reason: Cluster API deletes a Cluster's machines, control plane and infrastructure.
    derig.dev/source: https://github.com/kubernetes-sigs/cluster-api/blob/02410f2d99a75344c25720bf4799602a6f510861/internal/controllers/cluster/cluster_controller.go
spec:
  for: {group: cluster.x-k8s.io, kind: Cluster}
  erases:
    finalizers: [cluster.cluster.x-k8s.io]
    what: its workload cluster and everything in it
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: cluster-api-paused
  annotations:
    derig.dev/reason: Cluster API does not reconcile a paused Cluster, so its finalizer never runs.
    derig.dev/source: https://github.com/kubernetes-sigs/cluster-api/blob/02410f2d99a75344c25720bf4799602a6f510861/internal/controllers/cluster/cluster_controller.go
spec:
  for: {group: cluster.x-k8s.io, kind: Cluster}
  when:
    - any:
        - {path: .spec.paused, equals: true}
        - {path: ".metadata.annotations['cluster.x-k8s.io/paused']", exists: true}
  suspended:
    finalizers: [cluster.cluster.x-k8s.io]
    advice: >-
      Make sure that no other management cluster has taken it over, then set spec.paused to false and remove the
      annotation cluster.x-k8s.io/paused.
