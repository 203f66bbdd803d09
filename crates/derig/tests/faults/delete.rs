//! Generated teardowns.

use derig_testbed::faults::Rng;
use derig_testbed::{Departures, Helm, Operator, Scene};

use crate::stage::{GROUP, STAGE};
use crate::trial::{Swap, until_done};

pub const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Names,
    Selector,
    Manifest,
    Release,
    Namespace,
    Owner,
}

/// Objects by their kinds, and which must be gone before which is deleted.
#[derive(Debug)]
pub struct Shape {
    pub target: Target,
    pub kinds: Vec<&'static str>,
    /// An edge from a Bucket to a Secret is a reference, and any other an annotation.
    pub edges: Vec<(usize, usize)>,
    pub swapped: Option<usize>,
    /// A release has hooks, and a manifest has a CRD with an instance.
    pub has_extras: bool,
}

impl Shape {
    pub fn generate(seed: u64) -> Self {
        use Target::*;
        let mut rng = Rng::new(seed, "shape");
        let target = rng.pick(&[
            Names, Selector, Selector, Manifest, Manifest, Release, Namespace, Namespace, Owner,
            Owner,
        ]);
        let kinds: Vec<_> = (0..3 + rng.below(3))
            .map(|_| rng.pick(&["ConfigMap", "Secret", "Bucket"]))
            .collect();
        let pairs = (0..kinds.len()).flat_map(|needed| (0..needed).map(move |user| (user, needed)));
        // derig takes an annotation on an owned object for a copy of its owner's.
        let counts = |&(user, needed): &(usize, usize)| {
            target != Owner || (kinds[user], kinds[needed]) == ("Bucket", "Secret")
        };
        let edges = pairs
            .filter(counts)
            .filter(|_| target == Owner || rng.chance(30))
            .collect();
        let swapped =
            Some(rng.below(kinds.len())).filter(|&at| kinds[at] != "Bucket" && rng.chance(70));
        Self {
            target,
            kinds,
            edges,
            swapped,
            has_extras: rng.chance(60),
        }
    }

    pub fn name(&self, at: usize) -> String {
        format!("{} part-{at}", self.kinds[at])
    }

    /// Installs the objects as the target calls for, and saves them as `install.yaml`.
    fn create(&self, scene: &Scene, objects: &str) {
        if self.target == Target::Release {
            scene.write_chart(&[objects]);
            scene
                .helm(Helm::V4, "install shop chart --disable-openapi-validation")
                .exits(0);
        } else {
            scene.apply(objects);
        }
        scene.save_manifest("install.yaml");
    }

    /// The target on the command line, and any object besides the parts that must go with it.
    fn spelling(&self) -> (String, Option<&'static str>) {
        use Target::*;
        match self.target {
            Names => (
                (0..self.kinds.len())
                    .map(|at| format!("{}/part-{at} ", self.kinds[at]))
                    .collect(),
                None,
            ),
            Selector => ("configmaps,secrets,buckets -l doomed=yes".to_owned(), None),
            Manifest => ("-f install.yaml".into(), None),
            Release => (
                "--helm-release shop".into(),
                Some("Secret sh.helm.release.v1.shop.v1"),
            ),
            Namespace => ("namespace $ns".into(), Some("Namespace $ns")),
            Owner => ("configmap owner".into(), Some("ConfigMap owner")),
        }
    }

    fn object(&self, at: usize) -> String {
        let needed = self
            .edges
            .iter()
            .filter(|(user, _)| *user == at)
            .map(|&(_, needed)| needed);
        let (logins, declared): (Vec<_>, Vec<_>) = needed
            .partition(|&needed| (self.kinds[at], self.kinds[needed]) == ("Bucket", "Secret"));
        let mut fields = vec!["labels: {doomed: 'yes'}".to_owned()];
        if !logins.is_empty() {
            let references: Vec<_> = logins
                .iter()
                .map(|login| format!("{{secretRef: {{name: part-{login}}}}}"))
                .collect();
            fields.push(format!("spec: {{logins: [{}]}}", references.join(", ")));
        }
        if !declared.is_empty() {
            let group = |part: usize| {
                if self.kinds[part] == "Bucket" {
                    GROUP
                } else {
                    ""
                }
            };
            let address = |&part: &usize| {
                format!(
                    "{}/namespaces/$ns/{}/part-{part}",
                    group(part),
                    self.kinds[part]
                )
            };
            let addresses: Vec<_> = declared.iter().map(address).collect();
            fields.push(format!(
                "annotations: {{{DEPENDS_ON}: '{}'}}",
                addresses.join(",")
            ));
        }
        fields
            .extend((self.target == Target::Owner).then(|| "owners: [ConfigMap owner]".to_owned()));
        format!("{}: {{{}}}", self.name(at), fields.join(", "))
    }
}

/// A shape in a cluster, and how it must end.
pub struct Teardown {
    pub line: String,
    pub swap: Swap,
    /// Whether the replacement object, which has no label, owner or mark of a release, is in the
    /// target.
    takes_replacement: bool,
    to_delete: Vec<String>,
    bystanders: Vec<&'static str>,
    order: Vec<Departures>,
    hooks: &'static [&'static str],
}

/// It cannot clean up without the Secrets that a Bucket names.
pub fn operator() -> Operator {
    Operator::new("bucket-operator", "Bucket")
        .confined()
        .cleanup(|client, bucket| {
            let logins = bucket["spec"]["logins"].as_array().into_iter().flatten();
            let mut names = logins.filter_map(|login| login["secretRef"]["name"].as_str());
            names.try_fold(true, |found, name| {
                Ok(found && client.exists(&format!("Secret {name}"))?)
            })
        })
}

impl Teardown {
    pub fn set_up(scene: &Scene, shape: &Shape) -> Self {
        use Target::*;
        let target = shape.target;
        let all = 0..shape.kinds.len();
        let mut to_delete: Vec<String> = all.clone().map(|at| shape.name(at)).collect();
        let mut edges: Vec<String> = shape
            .edges
            .iter()
            .map(|&(a, b)| format!("{}, {}", to_delete[a], to_delete[b]))
            .collect();
        let mut bystanders = vec![if target == Namespace {
            "ConfigMap default/$ns-spare"
        } else {
            "ConfigMap spare"
        }];
        scene.apply(&format!("{}: {{}}", bystanders[0]));
        scene.start_manifest();
        if shape.kinds.contains(&"Bucket") {
            scene.install(operator());
            let operator_parts = [
                "Deployment bucket-operator",
                "RoleBinding $ns-bucket-operator",
            ];
            if matches!(target, Manifest | Namespace) {
                let buckets = to_delete.iter().filter(|name| name.starts_with("Bucket "));
                edges.extend(
                    buckets.flat_map(|bucket| {
                        operator_parts.map(|needed| format!("{bucket}, {needed}"))
                    }),
                );
                to_delete.extend(operator_parts.map(String::from));
            } else {
                scene.apply("Bucket spare: {}");
                bystanders.extend(operator_parts.into_iter().chain(["Bucket spare"]));
            }
        }
        let mut objects: Vec<String> = all.map(|at| shape.object(at)).collect();
        if target == Owner {
            objects.insert(0, "ConfigMap owner: {}".into());
        }
        if target == Manifest && shape.has_extras {
            objects.push("CRD Gadget: {}\nGadget one: {}".into());
            to_delete.extend(["Gadget one", "CRD Gadget"].map(String::from));
            edges.push("Gadget one, CRD Gadget".into());
        }
        let hooks: &[&str] = if target == Release && shape.has_extras {
            &["pre-delete", "post-delete"]
        } else {
            &[]
        };
        objects.extend(
            hooks
                .iter()
                .map(|hook| format!("Job {hook}: {{annotations: {{helm.sh/hook: {hook}}}}}")),
        );
        shape.create(scene, &objects.join("\n"));

        let (spelling, head) = shape.spelling();
        to_delete.extend(head.map(String::from));
        Self {
            line: format!("delete {spelling} --timeout 2m"),
            swap: shape
                .swapped
                .map_or_else(Swap::none, |at| Swap::of(scene, &shape.name(at), "{}")),
            takes_replacement: !matches!(target, Selector | Owner | Release),
            order: edges.iter().map(|edge| scene.watch(edge)).collect(),
            to_delete,
            bystanders,
            hooks,
        }
    }

    /// Checks the cluster at the moment at which derig has said that it is done.
    pub fn judge(self, scene: &Scene) {
        let replaced_since_plan = self.swap.replacement().filter(|_| !self.takes_replacement);
        for name in self
            .to_delete
            .iter()
            .filter(|name| Some(name.as_str()) != replaced_since_plan)
        {
            scene.assert_gone(name);
        }
        for name in self.bystanders.iter().copied().chain(replaced_since_plan) {
            scene.assert_intact(name);
        }
        scene.assert_no_leak();
        // A hook may run again after a kill, as under Helm.
        let mut jobs = scene.finished_jobs();
        jobs.dedup();
        assert_eq!(jobs, self.hooks, "the hooks that ran");
        self.order.into_iter().for_each(Departures::assert_in_order);
    }
}

#[test]
fn seeds() {
    STAGE.play("delete", &[0, 1, 2, 3, 4], |scene, seed| {
        let shape = Shape::generate(seed);
        println!("{}: {shape:?}", scene.text("$ns"));
        let teardown = Teardown::set_up(scene, &shape);

        until_done(scene, seed, &teardown.line, teardown.swap.policy.clone());

        teardown.judge(scene);
    });
}
