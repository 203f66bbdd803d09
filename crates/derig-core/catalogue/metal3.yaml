# Order only: outside a terminating namespace, the host's controller makes a new image.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: metal3-boot-image
  annotations:
    derig.dev/reason: A host boots its PreprovisioningImage to wipe its disks.
    derig.dev/source: https://github.com/metal3-io/baremetal-operator/pull/3354
    derig.dev/order-only: "true"
spec:
  user: {group: metal3.io, kind: BareMetalHost}
  needs: {group: metal3.io, kind: PreprovisioningImage, nameFrom: .metadata.name}
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: metal3-paused
  annotations:
    derig.dev/reason: Metal3 does not deprovision a paused host, so its finalizer never runs.
    derig.dev/source: https://github.com/metal3-io/baremetal-operator/blob/0323439c5cb7a1ffe881a0b694ed7377a1c0276e/apis/metal3.io/v1alpha1/baremetalhost_types.go
spec:
  for: {group: metal3.io, kind: BareMetalHost}
  when:
    - {path: ".metadata.annotations['baremetalhost.metal3.io/paused']", exists: true}
  suspended:
    finalizers: [baremetalhost.metal3.io]
    advice: Remove the annotation baremetalhost.metal3.io/paused.
