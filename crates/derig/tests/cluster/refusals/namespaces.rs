//! `shared`, system namespaces, and `--keep-going` over several namespaces.

use derig_testbed::Scene;

use crate::support::{Derig, one_bucket};

fn manifest_with_a_namespace() -> Scene {
    let scene = Scene::new();
    scene.apply("{Namespace $ns-app: {}, Deployment $ns-app/web: {}}");
    scene.save_manifest("install.yaml");
    scene
}

#[test]
fn a_listed_namespace_with_a_strangers_workload_must_be_deleted_by_name() {
    let scene = manifest_with_a_namespace();
    scene.apply("Deployment $ns-app/lodger: {}");
    scene.assert_refused("-f install.yaml", &["shared", "lodger"]);

    scene.delete("namespace $ns-app").exits(0);

    scene.assert_gone("Namespace $ns-app");
}

#[test]
fn a_listed_namespace_with_a_strangers_claim_goes_only_when_allowed() {
    let scene = manifest_with_a_namespace();
    scene.apply("PersistentVolumeClaim $ns-app/ledgers: {}");
    scene.assert_refused("-f install.yaml", &["shared", "ledgers"]);

    scene.delete("-f install.yaml --allow shared").exits(0);

    scene.assert_gone("Namespace $ns-app");
}

#[test]
fn a_listed_namespace_may_hold_what_the_manifest_owns_and_stray_configuration() {
    let scene = manifest_with_a_namespace();
    scene.apply("{Deployment $ns-app/helper: {owners: [Deployment $ns-app/web]}, ConfigMap $ns-app/leader: {}}");

    scene.delete("-f install.yaml").exits(0);

    scene.assert_gone("Namespace $ns-app");
}

#[test]
fn nothing_allows_deleting_a_system_namespace() {
    let scene = Scene::new();
    let every_risk = "--allow strands,guests,volumes,destroys,shared,suspended,managed,uninstaller --with-dependents";

    for namespace in ["default", "kube-system", "kube-public", "kube-node-lease"] {
        scene.assert_refused(&format!("namespace {namespace} {every_risk}"), &[namespace]);
        scene.assert_intact(&format!(
            "Namespace {namespace}, ServiceAccount {namespace}/default"
        ));
    }
}

#[test]
fn an_object_in_a_system_namespace_may_go() {
    let scene = Scene::new();
    scene.apply("ConfigMap kube-system/$ns-notes: {}");

    scene.delete("configmap $ns-notes -n kube-system").exits(0);

    scene.assert_gone("ConfigMap kube-system/$ns-notes");
}

#[test]
fn keep_going_deletes_the_namespaces_that_are_not_refused_and_exits_1() {
    let scene = one_bucket();
    scene.apply(
        "{Namespace $ns-tenant: {}, Bucket $ns-tenant/invoices: {}, Namespace $ns-preview: {}}",
    );
    scene.assert_refused("namespace $ns $ns-preview", &["strands", "invoices"]);

    scene
        .delete("namespace $ns $ns-preview --keep-going")
        .exits(1)
        .mentions(&["strands", "invoices"]);

    scene.assert_gone("Namespace $ns-preview");
    scene.assert_intact("Namespace $ns, Bucket photos, Deployment bucket-operator");
}

#[test]
fn keep_going_with_everything_refused_is_a_plain_refusal() {
    let scene = one_bucket();
    scene.apply("{Namespace $ns-tenant: {}, Bucket $ns-tenant/invoices: {}}");

    scene.assert_refused("namespace $ns --keep-going", &["strands", "invoices"]);
}

#[test]
fn a_namespace_of_the_clusters_provider_is_refused() {
    let scene = Scene::new();
    scene.apply("Namespace $ns-dns: {annotations: {include.release.openshift.io/self-managed-high-availability: 'true'}}");

    scene.assert_refused("namespace $ns-dns", &["provider", "$ns-dns"]);

    scene.apply("{Namespace openshift-$ns: {}, Namespace aks-istio-$ns: {}, Namespace $ns-openshift-app: {}}");
    for name in ["openshift-$ns", "aks-istio-$ns"] {
        scene.assert_refused(&format!("namespace {name}"), &["provider", name]);
    }
    scene.derig("plan namespace $ns-openshift-app").exits(0);

    scene.delete("namespace $ns-dns --allow provider").exits(0);
    scene.assert_gone("Namespace $ns-dns");
}
