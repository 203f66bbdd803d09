//! The names of the objects, labels and annotations that derig leaves in a cluster. Other versions
//! of derig read them, so none may change.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

/// Every object of the install, and the controller's Lease, Secret and webhook configuration.
pub const INSTALL: &str = "derig-controller";
/// The Role and binding in each namespace where a clean-up has its Secret or Job.
pub const CLEANUP_ROLE: &str = "derig-controller-cleanup";
pub const DEFAULT_NAMESPACE: &str = "derig-system";
/// The port of the Service, and of the Pods behind it.
pub const PORT: u16 = 8443;
/// The label of every object of the install.
pub const LABEL: (&str, &str) = ("app.kubernetes.io/name", "derig");
/// Keeps a rule until every mark that it placed is gone.
pub const RULE_FINALIZER: &str = "derig.dev/rule";
/// The annotation that holds a hash of the webhook's configuration.
pub const FINGERPRINT: &str = "derig.dev/fingerprint";
/// The label by which a Namespace asks to be drained.
pub const DRAIN: &str = "derig.dev/drain";
/// The annotation that ends a drain. It holds the Namespace's UID, so that a copy of the manifest does not carry it.
pub const DRAINED: &str = "derig.dev/drained";

/// The metadata of an object that belongs to the install.
pub fn own_metadata(name: &str, namespace: Option<&str>) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: namespace.map(str::to_owned),
        labels: Some([(LABEL.0.to_owned(), LABEL.1.to_owned())].into()),
        ..ObjectMeta::default()
    }
}
