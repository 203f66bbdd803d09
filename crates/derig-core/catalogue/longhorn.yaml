apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: longhorn-uninstall-job
  annotations:
    derig.dev/reason: Longhorn's uninstall Job removes its custom resources while its manager still runs.
    derig.dev/source: https://github.com/longhorn/longhorn-manager/wiki
spec:
  for: {group: apps, kind: DaemonSet, name: longhorn-manager}
  uninstaller:
    product: Longhorn
    advice: >-
      Delete what uses its volumes, set its deleting-confirmation-flag setting to true, and run the Job in
      uninstall/uninstall.yaml of its repository, which is also its chart's pre-delete hook. Then remove the rest.
    evidenceOfUse:
      - {group: longhorn.io, kind: Volume}
      - {group: longhorn.io, kind: Node}
      - {group: longhorn.io, kind: EngineImage}
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: longhorn-backup
  annotations:
    derig.dev/reason: Longhorn deletes a Backup's data from the backup target.
    derig.dev/source: https://github.com/longhorn/longhorn-manager/blob/01fe64a4cb71a49d20e3979be593a90a5f630b10/controller/backup_controller.go
spec:
  for: {group: longhorn.io, kind: Backup}
  erases:
    finalizers: [longhorn.io]
    what: its backup in the backup target
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: longhorn-backup-volume
  annotations:
    derig.dev/reason: Longhorn deletes all of a BackupVolume's backups from the backup target.
    derig.dev/source: https://github.com/longhorn/longhorn-manager/blob/master/controller/backup_volume_controller.go
spec:
  for: {group: longhorn.io, kind: BackupVolume}
  erases:
    finalizers: [longhorn.io]
    what: every backup of its volume in the backup target
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: longhorn-system-backup
  annotations:
    derig.dev/reason: Longhorn deletes a SystemBackup's archive from the backup target.
    derig.dev/source: https://github.com/longhorn/longhorn-manager/blob/01eb236561e18dda2310e235adcecf17123ce95d/controller/system_backup_controller.go
spec:
  for: {group: longhorn.io, kind: SystemBackup}
  erases:
    finalizers: [longhorn.io]
    what: its system backup in the backup target
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: longhorn-backup-backing-image
  annotations:
    derig.dev/reason: Longhorn deletes a BackupBackingImage's data from the backup target.
    derig.dev/source: https://github.com/longhorn/longhorn-manager/blob/2751e33849b9d9f246e7c4deb9c06f3d5ced337e/controller/backup_backing_image_controller.go
spec:
  for: {group: longhorn.io, kind: BackupBackingImage}
  erases:
    finalizers: [longhorn.io]
    what: its backing image's backup in the backup target
