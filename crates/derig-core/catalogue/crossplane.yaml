# Each provider brings its own kinds, so a managed resource is known by its finalizer.
apiVersion: derig.dev/v1alpha1
kind: CatalogueEntry
metadata:
  name: crossplane-paused
  annotations:
    derig.dev/reason: A provider does not reconcile a paused managed resource, so its finalizer never runs.
    derig.dev/source: https://github.com/crossplane/crossplane-runtime/blob/00239648258e9731c274fb1f879f8255b948c79a/pkg/reconciler/managed/reconciler.go
spec:
  when:
    - {path: ".metadata.annotations['crossplane.io/paused']", equals: "true"}
  suspended:
    finalizers: [finalizer.managedresource.crossplane.io]
    advice: Remove the annotation crossplane.io/paused.
---
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: crossplane-definitions-before-providers
  annotations:
    derig.dev/reason: Removing a definition removes its managed resources, which need their providers.
    derig.dev/source: https://github.com/crossplane/docs/blob/2a39bc9cba54fc502833774cc3eac0bebd5a7aa7/content/master/guides/uninstall-crossplane.md
    derig.dev/order-only: "true"
spec:
  user: {group: apiextensions.crossplane.io, kind: CompositeResourceDefinition}
  needs: {group: pkg.crossplane.io, kind: Provider}
