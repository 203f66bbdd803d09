apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: opendatahub-initialization
  annotations: {derig.dev/reason: The cluster singleton reads the initialization to finalize.}
spec:
  user: {group: datasciencecluster.opendatahub.io, kind: DataScienceCluster}
  needs: {group: dscinitialization.opendatahub.io, kind: DSCInitialization}
  onDelete: Deny
