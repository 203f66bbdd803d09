# Delete=false in the Application's own syncOptions spares nothing here: an object can override it, and older versions
# ignore it.
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: argo-cd-cascades
  annotations:
    derig.dev/reason: Argo CD deletes everything that the Application deployed.
    derig.dev/source: https://github.com/argoproj/argo-cd/blob/master/controller/appcontroller.go
spec:
  for: {group: argoproj.io, kind: Application}
  destroys:
    finalizers:
      - resources-finalizer.argocd.argoproj.io
      - resources-finalizer.argocd.argoproj.io/foreground
      - resources-finalizer.argocd.argoproj.io/background
    objects:
      - references:
          path: .status.resources[*]
          except: [{path: .kind, equals: CustomResourceDefinition}]
    remote:
      unless:
        - {path: .spec.destination.server, equals: "https://kubernetes.default.svc"}
        - {path: .spec.destination.name, equals: in-cluster}
    spares:
      - {path: ".metadata.annotations['argocd.argoproj.io/sync-options']", lists: Delete=false}
      - {path: ".metadata.annotations['helm.sh/resource-policy']", equals: keep}
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: argo-cd-self-heals
  annotations:
    derig.dev/reason: A self-healing Argo CD Application recreates what it deployed within seconds.
    derig.dev/source: https://github.com/argoproj/argo-cd/blob/002bea7540c7ef331c6929879e497e8a62f96214/docs/user-guide/auto_sync.md
spec:
  for: {group: argoproj.io, kind: Application}
  when:
    - {path: .spec.syncPolicy.automated.selfHeal, equals: true}
    - any:
        - {path: .spec.destination.server, equals: "https://kubernetes.default.svc"}
        - {path: .spec.destination.name, equals: in-cluster}
  unless:
    - {path: .spec.syncPolicy.automated.enabled, equals: false}
    - {path: ".metadata.annotations['argocd.argoproj.io/skip-reconcile']", equals: "true"}
  manages:
    objects:
      - references:
          path: .status.resources[*]
          except: [{path: .hook, equals: true}, {path: .requiresPruning, equals: true}]
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: argo-cd-skips-reconcile
  annotations:
    derig.dev/reason: Argo CD does not process an Application marked skip-reconcile, so its finalizer never runs.
    derig.dev/source: https://github.com/argoproj/argo-cd/blob/4ecd1c97d180b093e5c867a0b6fbfda0cb283480/docs/user-guide/skip_reconcile.md
spec:
  for: {group: argoproj.io, kind: Application}
  when:
    - {path: ".metadata.annotations['argocd.argoproj.io/skip-reconcile']", equals: "true"}
  suspended:
    finalizers:
      - resources-finalizer.argocd.argoproj.io
      - resources-finalizer.argocd.argoproj.io/foreground
      - resources-finalizer.argocd.argoproj.io/background
    advice: Remove the annotation argocd.argoproj.io/skip-reconcile.
---
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: argo-cd-generates-applications
  annotations:
    derig.dev/reason: An ApplicationSet recreates the Applications that it generates.
    derig.dev/source: https://github.com/argoproj/argo-cd/blob/265307da1cbc24da240a4292d7f1e0a96921eb1b/docs/operator-manual/applicationset/Argo-CD-Integration.md
spec:
  for: {group: argoproj.io, kind: ApplicationSet}
  manages:
    objects:
      - references: {path: ".status.resources[*]"}
