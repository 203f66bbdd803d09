apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: rook-teardown
  annotations:
    derig.dev/reason: Rook wipes its hosts and disks with Jobs that run after the CephCluster has gone.
    derig.dev/source: https://github.com/rook/rook/blob/0792104d980e3d6bf4cc86153a1677b9d1846535/Documentation/Storage-Configuration/ceph-teardown.md
spec:
  for: {group: apps, kind: Deployment, name: rook-ceph-operator}
  uninstaller:
    product: Rook
    advice: >-
      Delete what uses its storage, then the CephCluster. To wipe its disks, set spec.cleanupPolicy on the
      CephCluster first, and let the rook-ceph-cleanup Jobs finish. Then remove the operator.
    evidenceOfUse:
      - {group: ceph.rook.io, kind: CephCluster}
---
# In Rook's StorageClasses, clusterID is the CephCluster's namespace.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-volumes
  annotations:
    derig.dev/reason: A Ceph volume may hang once its CephCluster is gone.
    derig.dev/source: https://github.com/rook/rook/blob/0792104d980e3d6bf4cc86153a1677b9d1846535/Documentation/Storage-Configuration/ceph-teardown.md
    derig.dev/order-only: "true"
spec:
  user: {group: "", kind: PersistentVolume}
  needs:
    group: ceph.rook.io
    kind: CephCluster
    namespaceFrom: .spec.csi.volumeAttributes.clusterID
    allowedNamespaces: ["*"]
---
# None of the following kinds names its CephCluster: sharing its namespace is the only link.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-block-pool
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephBlockPool.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephBlockPool}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-block-pool-rados-namespace
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephBlockPoolRadosNamespace.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephBlockPoolRadosNamespace}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-bucket-notification
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephBucketNotification.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephBucketNotification}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-bucket-topic
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephBucketTopic.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephBucketTopic}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-client
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephClient.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephClient}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-filesystem
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephFilesystem.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephFilesystem}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-filesystem-mirror
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephFilesystemMirror.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephFilesystemMirror}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-filesystem-sub-volume-group
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephFilesystemSubVolumeGroup.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephFilesystemSubVolumeGroup}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-nfs
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephNFS.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephNFS}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-object-realm
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephObjectRealm.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephObjectRealm}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-object-store
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephObjectStore.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephObjectStore}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-object-store-user
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephObjectStoreUser.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephObjectStoreUser}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-object-zone
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephObjectZone.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephObjectZone}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-object-zone-group
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephObjectZoneGroup.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephObjectZoneGroup}
  needs: {group: ceph.rook.io, kind: CephCluster}
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: rook-rbd-mirror
  annotations:
    derig.dev/reason: Rook keeps a CephCluster while its namespace holds a CephRBDMirror.
    derig.dev/source: https://github.com/rook/rook/blob/master/pkg/operator/ceph/cluster/dependents.go
spec:
  user: {group: ceph.rook.io, kind: CephRBDMirror}
  needs: {group: ceph.rook.io, kind: CephCluster}
