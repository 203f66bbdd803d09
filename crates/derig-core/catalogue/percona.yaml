# The finalizers after the first are those of older operators.
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: percona-xtradb-backup
  annotations:
    derig.dev/reason: Percona's operator deletes the backup's files from storage.
    derig.dev/source: https://github.com/percona/percona-xtradb-cluster-operator/blob/05f1532fc26252b0ffe47bb96e9ced02f035b4e5/pkg/naming/naming.go
spec:
  for: {group: pxc.percona.com, kind: PerconaXtraDBClusterBackup}
  erases:
    finalizers: [percona.com/delete-backup, percona.com/delete-s3-backup, delete-s3-backup]
    what: its backup in storage
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: percona-mongodb-backup
  annotations:
    derig.dev/reason: Percona's operator deletes the backup's files from storage.
    derig.dev/source: https://github.com/percona/percona-server-mongodb-operator/blob/01f91243fa23ab320947e37cbf438466ca52aede/deploy/backup/backup.yaml
spec:
  for: {group: psmdb.percona.com, kind: PerconaServerMongoDBBackup}
  erases:
    finalizers: [percona.com/delete-backup, delete-backup]
    what: its backup in storage
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: percona-mysql-backup
  annotations:
    derig.dev/reason: Percona's operator deletes the backup's files from storage.
    derig.dev/source: https://github.com/percona/percona-server-mysql-operator/blob/010c4b2eda953ab471305df677136cfac82f5115/pkg/naming/naming.go
spec:
  for: {group: ps.percona.com, kind: PerconaServerMySQLBackup}
  erases:
    finalizers: [percona.com/delete-backup, delete-backup]
    what: its backup in storage
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: percona-postgresql-backups
  annotations:
    derig.dev/reason: Percona's operator deletes the cluster's backups from every pgBackRest repository.
    derig.dev/source: https://github.com/percona/percona-postgresql-operator/blob/0fcaea79c97ced7d0a94c3dcbe73f267103c4664/percona/controller/pgcluster/finalizer.go
spec:
  for: {group: pgv2.percona.com, kind: PerconaPGCluster}
  erases:
    finalizers: [percona.com/delete-backups]
    what: all of its backups
