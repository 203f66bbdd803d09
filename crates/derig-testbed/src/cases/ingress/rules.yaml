# Recreate leaves the status to the operator from then on.
apiVersion: derig.dev/v1alpha1
kind: RestoreRule
metadata: {name: ingress-cluster-operator}
spec:
  mode: Recreate
  object:
    apiVersion: config.openshift.io/v1
    kind: ClusterOperator
    metadata: {name: ingress}
    spec: {}
    status:
      relatedObjects:
        - {group: "", resource: namespaces, name: openshift-ingress}
