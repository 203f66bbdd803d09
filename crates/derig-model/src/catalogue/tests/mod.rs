//! The built-in catalogue: its files are valid, and its entries say the right things of sample
//! objects.

mod gitops;

use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::names::Address;

const ARGO_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const FLUX_FINALIZER: &str = "finalizers.fluxcd.io";

fn builtin() -> &'static Catalogue {
    Catalogue::builtin()
}

/// An object called `home/main`, with `fields` laid over it.
fn object(group: &str, kind: &str, fields: Value) -> Object {
    let api_version = if group.is_empty() {
        "v1".to_owned()
    } else {
        format!("{group}/v1")
    };
    let base = json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": "home", "name": "main"}});
    Object::from_value(&overlaid(base, fields)).unwrap()
}

fn overlaid(base: Value, over: Value) -> Value {
    match (base, over) {
        (Value::Object(mut base), Value::Object(over)) => {
            for (key, value) in over {
                let below = base.remove(&key).unwrap_or_default();
                base.insert(key, overlaid(below, value));
            }
            base.into()
        }
        (_, over) => over,
    }
}

fn listed(group: &str, kind: &str, namespace: Option<&str>, name: &str) -> Inventory {
    Inventory::Object(Address::new(GroupKind::new(group, kind), namespace, name))
}

fn site() -> Inventory {
    listed("apps", "Deployment", Some("web"), "site")
}

fn application(fields: Value) -> Object {
    let base = json!({
        "metadata": {"finalizers": [ARGO_FINALIZER]},
        "spec": {"destination": {"name": "in-cluster"}},
        "status": {"resources": [{"group": "apps", "kind": "Deployment", "namespace": "web", "name": "site"}]},
    });
    object("argoproj.io", "Application", overlaid(base, fields))
}

fn kustomization(spec: Value) -> Object {
    let entries = json!([
        {"id": "web_site_apps_Deployment"},
        {"id": "_system__reader_rbac.authorization.k8s.io_ClusterRole"},
        {"id": "_web__Namespace"},
        {"id": "home_main_kustomize.toolkit.fluxcd.io_Kustomization"},
        {"id": "malformed"},
    ]);
    let fields = json!({"metadata": {"finalizers": [FLUX_FINALIZER]}, "spec": spec, "status": {"inventory": {"entries": entries}}});
    object("kustomize.toolkit.fluxcd.io", "Kustomization", fields)
}

fn helm_release(spec: Value) -> Object {
    let status = json!({"storageNamespace": "web", "history": [{"name": "site", "version": 3}, {"name": "site", "version": 2}]});
    let fields =
        json!({"metadata": {"finalizers": [FLUX_FINALIZER]}, "spec": spec, "status": status});
    object("helm.toolkit.fluxcd.io", "HelmRelease", fields)
}

fn rule_between(user: &Object, needed: &Object) -> Option<&'static DependencyRule> {
    let is_user =
        |rule: &&DependencyRule| rule.user.as_ref().is_some_and(|side| side.selects(user));
    builtin()
        .rules()
        .iter()
        .filter(is_user)
        .find(|rule| rule.wanted_by(user).accepts(needed))
}

#[test]
fn every_file_is_valid_and_names_its_documents_after_itself() {
    let mut names = BTreeSet::new();
    for &(file, text) in FILES {
        let catalogue = Catalogue::load(&[(file, text)]).unwrap_or_else(|error| panic!("{error}"));
        assert!(
            catalogue.rules.len() + catalogue.entries.len() > 0,
            "{file} is empty"
        );
        assert!(
            catalogue.rules.iter().all(|rule| rule.user.is_some()),
            "{file} forbids a deletion outright"
        );
        let (product, _) = file.rsplit_once('.').unwrap();
        for document in documents::parse(file, text.as_bytes()).unwrap() {
            let name = document.value["metadata"]["name"]
                .as_str()
                .unwrap()
                .to_owned();
            assert!(name.starts_with(&format!("{product}-")), "{name} in {file}");
            assert!(names.insert(name.clone()), "{name} is taken");
        }
    }
    assert!(!names.is_empty());
}

#[test]
fn every_file_is_embedded_with_its_documents_and_their_lines() {
    for &(file, json) in FILES {
        let yaml = std::fs::read(format!("catalogue/{file}")).unwrap();
        let [embedded, written] = [json.as_bytes(), &yaml].map(|text| documents::parse(file, text));
        assert_eq!(embedded.unwrap(), written.unwrap());
    }
}

#[test]
fn no_kind_comes_to_need_itself_through_the_rules() {
    let edges = builtin()
        .rules()
        .iter()
        .map(|rule| (&rule.user.as_ref().unwrap().kind, &rule.needs.kind));
    let mut remaining: Vec<_> = edges.collect();
    while let Some(last) = remaining
        .iter()
        .position(|(_, needed)| remaining.iter().all(|(user, _)| user != needed))
    {
        remaining.remove(last);
    }
    assert_eq!(remaining, []);
}

#[test]
fn a_faulty_entry_is_rejected_at_its_field() {
    let rejection = |annotations: &str, spec: &str| {
        let head = "apiVersion: derig.dev/v1alpha1, kind: CatalogueEntry";
        let text = format!(
            "{{{head}, metadata: {{name: a, annotations: {{{annotations}}}}}, spec: {{{spec}}}}}"
        );
        Catalogue::load(&[("a.yaml", &text)])
            .unwrap_err()
            .to_string()
    };
    let reason = "derig.dev/reason: It does.";
    let source = "derig.dev/source: 'https://example.com'";
    let erases = "erases: {finalizers: [a], what: b}";
    assert!(rejection(reason, erases).contains("derig.dev/source"));
    assert!(rejection(source, erases).contains("derig.dev/reason"));
    for (spec, expected) in [
        (String::new(), "spec: give exactly one effect"),
        (
            format!("{erases}, manages: {{objects: []}}"),
            "spec: give exactly one effect",
        ),
        (
            format!("{erases}, when: [{{path: .a, equals: 1, exists: true}}]"),
            "a condition is a path with one of",
        ),
        (
            "noDryRun: {advice: a}, when: [{path: .spec.a, exists: true}]".into(),
            "it must be metadata",
        ),
        (
            "erases: {finalizers: [], what: b}".into(),
            "an entry needs a kind or finalizers",
        ),
        (
            "for: {group: a, kind: A}, harmless: {finalizers: []}".into(),
            "at least one name",
        ),
        (
            "erases: {finalizers: [a], what: b, retain: {}}".into(),
            "either a patch or removeFinalizer",
        ),
        (
            format!("{erases}, for: {{group: a, kind: A, nameFrom: .a}}"),
            "spec.for.nameFrom",
        ),
        (
            "manages: {objects: [{labelled: {a: '{.b'}}]}".into(),
            "unclosed brace",
        ),
    ] {
        let error = rejection(&format!("{reason}, {source}"), &spec);
        assert!(error.contains(expected), "{spec} gave {error}");
    }
}

#[test]
fn a_subscription_puts_back_the_version_that_it_has_installed() {
    let managed =
        |fields| builtin().management(&object("operators.coreos.com", "Subscription", fields));
    let version = listed(
        "operators.coreos.com",
        "ClusterServiceVersion",
        Some("home"),
        "db.v1",
    );
    assert_eq!(
        managed(json!({"status": {"installedCSV": "db.v1"}}))
            .unwrap()
            .objects,
        [version]
    );
    assert_eq!(
        managed(
            json!({"status": {"installedCSV": "db.v1"}, "spec": {"installPlanApproval": "Manual"}})
        ),
        None
    );
    assert_eq!(managed(json!({})), None);
}

#[test]
fn a_backup_is_erased_only_by_the_finalizer_that_does_so() {
    let erasure = |finalizer| {
        let fields = json!({"metadata": {"finalizers": [finalizer]}});
        builtin().erasure(&object(
            "pxc.percona.com",
            "PerconaXtraDBClusterBackup",
            fields,
        ))
    };
    assert_eq!(
        erasure("percona.com/delete-backup").unwrap().what,
        "its backup in storage"
    );
    assert_eq!(erasure("internal.percona.com/keep-job"), None);
}

#[test]
fn a_paused_managed_resource_of_any_kind_is_suspended() {
    let suspension = |finalizer, paused| {
        let metadata =
            json!({"finalizers": [finalizer], "annotations": {"crossplane.io/paused": paused}});
        builtin().suspension(&object(
            "s3.example.com",
            "Bucket",
            json!({"metadata": metadata}),
        ))
    };
    assert!(
        suspension("finalizer.managedresource.crossplane.io", "true")
            .unwrap()
            .advice
            .contains("paused")
    );
    assert_eq!(
        suspension("finalizer.managedresource.crossplane.io", "false"),
        None
    );
    assert_eq!(suspension("example.com/other", "true"), None);
}

#[test]
fn an_annotation_that_pauses_by_its_presence_may_be_empty() {
    let metadata = json!({"finalizers": ["baremetalhost.metal3.io"], "annotations": {"baremetalhost.metal3.io/paused": ""}});
    assert!(
        builtin()
            .suspension(&object(
                "metal3.io",
                "BareMetalHost",
                json!({"metadata": metadata})
            ))
            .is_some()
    );
}

#[test]
fn an_uninstaller_is_marked_by_its_products_workload_and_says_what_shows_use() {
    let uninstaller = |kind, name| {
        builtin().uninstaller(&object("apps", kind, json!({"metadata": {"name": name}})))
    };
    let rook = uninstaller("Deployment", "rook-ceph-operator").unwrap();
    assert_eq!(
        rook.evidence_of_use,
        [GroupKind::new("ceph.rook.io", "CephCluster")]
    );
    assert!(
        !uninstaller("DaemonSet", "longhorn-manager")
            .unwrap()
            .evidence_of_use
            .is_empty()
    );
    assert_eq!(uninstaller("Deployment", "longhorn-ui"), None);
}

#[test]
fn a_service_instance_needs_its_own_plan_in_any_namespace() {
    let instance = object(
        "korifi.cloudfoundry.org",
        "CFServiceInstance",
        json!({"spec": {"planGuid": "small"}}),
    );
    let plan = |name| {
        object(
            "korifi.cloudfoundry.org",
            "CFServicePlan",
            json!({"metadata": {"namespace": "cf", "name": name}}),
        )
    };
    assert!(!rule_between(&instance, &plan("small")).unwrap().order_only);
    assert!(rule_between(&instance, &plan("large")).is_none());
}

#[test]
fn only_a_ceph_volume_orders_a_ceph_cluster() {
    let cluster = object("ceph.rook.io", "CephCluster", json!({}));
    let volume = |spec| {
        object(
            "",
            "PersistentVolume",
            json!({"metadata": {"namespace": null}, "spec": spec}),
        )
    };
    assert!(
        rule_between(
            &volume(json!({"csi": {"volumeAttributes": {"clusterID": "home"}}})),
            &cluster
        )
        .is_some()
    );
    assert!(rule_between(&volume(json!({"local": {"path": "/dev/sdb"}})), &cluster).is_none());
}

#[test]
fn external_dns_outlives_a_sync_after_only_the_services_that_have_records() {
    let metadata =
        json!({"namespace": "dns", "labels": {"app.kubernetes.io/name": "external-dns"}});
    let controller = object("apps", "Deployment", json!({"metadata": metadata}));
    let annotations = json!({"external-dns.alpha.kubernetes.io/hostname": "shop.example.com"});
    let rule = rule_between(
        &object(
            "",
            "Service",
            json!({"metadata": {"annotations": annotations}}),
        ),
        &controller,
    );
    assert!(rule.is_some_and(|rule| rule.order_only && rule.settle > Duration::from_secs(60)));
    assert!(rule_between(&object("", "Service", json!({})), &controller).is_none());
}

#[test]
fn the_catalogue_tells_a_dump_what_it_reads() {
    let applications = GroupKind::new("argoproj.io", "Application");
    assert_eq!(
        builtin().kinds_that_list_others().get(&applications),
        Some(&&applications)
    );
    assert!(
        builtin()
            .paths(&applications)
            .contains(&"spec.destination".to_owned())
    );
    assert!(
        builtin()
            .paths_into(&application(json!({})))
            .contains(&"spec.destination.server".to_owned())
    );
    assert_eq!(
        builtin().paths(&GroupKind::new("", "PersistentVolume")),
        ["spec.csi"]
    );
    let keys = builtin().annotation_keys();
    for key in [
        "crossplane.io/paused",
        "kustomize.toolkit.fluxcd.io/ssa",
        "external-dns.kubernetes.io/hostname",
    ] {
        assert!(keys.iter().any(|read| read == key), "{key}");
    }
}

#[test]
fn a_users_entry_needs_no_source_and_comes_before_the_built_in_ones() {
    let entry = "{apiVersion: derig.dev/v1alpha1, kind: CatalogueEntry, metadata: {name: ours},
        spec: {erases: {finalizers: ['percona.com/*'], what: our archive}}}";
    let files = [(
        "ours.yaml".to_owned(),
        documents::parse("ours.yaml", entry.as_bytes()).unwrap(),
    )];
    let fields = json!({"metadata": {"finalizers": ["percona.com/delete-backup"]}});
    let backup = object("pxc.percona.com", "PerconaXtraDBClusterBackup", fields);

    let catalogue = Catalogue::extended(&files).unwrap().unwrap();

    assert_eq!(catalogue.erasure(&backup).unwrap().what, "our archive");
    assert!(!catalogue.destruction(&application(json!({}))).is_empty());
}
