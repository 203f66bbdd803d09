apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: metal3-credentials
  annotations: {derig.dev/reason: A host is deprovisioned through its BMC.}
spec:
  user: {group: metal3.io, kind: BareMetalHost}
  needs: {group: "", kind: Secret, nameFrom: .spec.bmc.credentialsName}
  onDelete: Hold
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: metal3-network-data
  annotations: {derig.dev/reason: A host's boot image is built from its network data.}
spec:
  user: {group: metal3.io, kind: BareMetalHost}
  needs: {group: "", kind: Secret, nameFrom: .spec.preprovisioningNetworkDataName}
  onDelete: Hold
---
# Deny, since the image's own controller would discard one that was only held.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: metal3-boot-image
  annotations: {derig.dev/reason: A host boots its image to wipe its disks.}
spec:
  user: {group: metal3.io, kind: BareMetalHost}
  needs: {group: metal3.io, kind: PreprovisioningImage, nameFrom: .metadata.name}
  onDelete: Deny
