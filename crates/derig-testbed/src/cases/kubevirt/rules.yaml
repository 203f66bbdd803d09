# One such rule for each kind of component.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata: {name: hyperconverged-kubevirt}
spec:
  user: {group: kubevirt.io, kind: KubeVirt}
  needs: {group: hco.kubevirt.io, kind: HyperConverged, nameFrom: .metadata.labels.app}
  onDelete: Cascade
  timeout: 1m
  settle: 2s
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata: {name: hyperconverged-cdi}
spec:
  user: {group: cdi.kubevirt.io, kind: CDI}
  needs: {group: hco.kubevirt.io, kind: HyperConverged, nameFrom: .metadata.labels.app}
  onDelete: Cascade
  timeout: 1m
  settle: 2s
