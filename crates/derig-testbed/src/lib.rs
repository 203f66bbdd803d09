//! A real Kubernetes control plane, with simulated operators, for derig's tests and demo.
//!
//! A [`Cluster`] is an etcd, a kube-apiserver and a kube-controller-manager on loopback, with a stand-in for the
//! scheduler and kubelet. A [`Scene`] is one test's part of it: a namespace `$ns`, an API group `$group`, a folder
//! and a ledger of the outside resources that its [`Operator`]s have made.
//!
//! ```no_run
//! use derig_testbed::{Operator, Scene};
//!
//! let scene = Scene::new();
//! scene.apply("CRD Bucket: {}");
//! scene.install(Operator::new("bucket-operator", "Bucket"));
//! scene.apply("Bucket photos: {spec: {size: 3}}");
//!
//! scene.kubectl("delete buckets.$group photos").exits(0);
//!
//! scene.assert_gone("Bucket photos");
//! scene.assert_no_leak();
//! ```
//!
//! # Writing objects
//!
//! An object is named `Kind name`, which lies in `$ns`, or `Kind namespace/name`; commas join several. [`Scene::apply`]
//! takes a YAML mapping from such names to the objects' fields, fills in what a valid object of the kind needs, and
//! knows these short forms:
//!
//! | Short form | Stands for |
//! |---|---|
//! | `CRD Bucket` | The definition of the namespaced kind `Bucket` in `$group` |
//! | `labels`, `annotations`, `finalizers` | The same field of `metadata` |
//! | `owners: [Bucket photos]` | Owner references to live objects; the first is the controller |
//! | `pod` | The Pod spec of a Deployment, DaemonSet, Job or Pod |
//! | `run: sleep 2`, `run: "false"` | A Job that takes two seconds, or fails |
//!
//! # Binaries
//!
//! The servers and clients are fetched from conda-forge into the user's cache on first use. To use others, set
//! `DERIG_TESTBED_BIN` to folders, separated as in `PATH`, with
//! `etcd`, `kube-apiserver`, `kube-controller-manager`, `kubectl`, `helm` (version 4) and `helm3`.
//! `DERIG_TESTBED_KUBERNETES=1.30` chooses the oldest supported servers, in place of the newest.

#![deny(missing_docs)]

pub mod cases;
mod cluster;
pub mod demo;
pub mod faults;
mod scene;
mod simulated;
mod wait;

pub use cluster::Cluster;
pub use cluster::platform::{assert_services_are_on_loopback, check_platform};
pub use scene::{Client, Departures, Helm, Outcome, Running, Scene, Usage};
pub use simulated::{AggregatedApi, Broker, Operator, Reclaim, Webhook};
