//! The Prometheus metrics that `/metrics` serves.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use derig_model::names::GroupKind;
use jiff::Timestamp;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type ByRule<M> = Family<[(&'static str, String); 1], M>;

#[derive(Default)]
pub struct Metrics {
    registry: Registry,
    pub leader: Gauge,
    holds: ByRule<Gauge>,
    denials: ByRule<Counter>,
    indexed: Family<[(&'static str, String); 1], Gauge>,
    oldest_wait: Gauge<f64, AtomicU64>,
    waiting_since: Mutex<Option<Timestamp>>,
    owed: ByRule<Gauge>,
    owed_since: ByRule<Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("derig"),
            ..Self::default()
        };
        metrics.registry.register(
            "leader",
            "Whether this replica runs the reconcilers",
            metrics.leader.clone(),
        );
        metrics.registry.register(
            "holds",
            "Objects that carry a rule's finalizer or label",
            metrics.holds.clone(),
        );
        metrics.registry.register(
            "denials",
            "Denials given, not counting dry runs",
            metrics.denials.clone(),
        );
        metrics.registry.register(
            "indexed_objects",
            "Objects in this replica's index of a large kind of users",
            metrics.indexed.clone(),
        );
        let meaning = "How long the oldest deletion that a rule holds up has waited";
        metrics
            .registry
            .register("oldest_wait_seconds", meaning, metrics.oldest_wait.clone());
        metrics.registry.register(
            "cleanups_owed",
            "Clean-ups of deleted objects that have not succeeded",
            metrics.owed.clone(),
        );
        let meaning = "The Unix time since which a rule's oldest clean-up is owed";
        metrics.registry.register(
            "cleanups_owed_since_seconds",
            meaning,
            metrics.owed_since.clone(),
        );
        metrics
    }

    pub fn count_denial(&self, rule: &str) {
        self.denials
            .get_or_create(&[("rule", rule.to_owned())])
            .inc();
    }

    pub fn set_indexed(&self, counts: Vec<(GroupKind, usize)>) {
        let _no_scrape = self
            .waiting_since
            .lock()
            .expect("nothing panics under this lock");
        self.indexed.clear();
        for (kind, count) in counts {
            let label = [("kind", kind.to_string())];
            self.indexed.get_or_create(&label).set(count as i64);
        }
    }

    pub fn set_holds<'a>(
        &self,
        counts: impl IntoIterator<Item = (&'a str, i64)>,
        waiting_since: Option<Timestamp>,
    ) {
        let mut since = self
            .waiting_since
            .lock()
            .expect("nothing panics under this lock");
        *since = waiting_since;
        self.holds.clear();
        for (rule, count) in counts {
            self.holds
                .get_or_create(&[("rule", rule.to_owned())])
                .set(count);
        }
    }

    /// By a rule's name, since when each of its clean-ups is owed.
    pub fn set_owed_cleanups<'a>(
        &self,
        cleanups: impl IntoIterator<Item = (&'a str, Vec<Timestamp>)>,
    ) {
        let _no_scrape = self
            .waiting_since
            .lock()
            .expect("nothing panics under this lock");
        self.owed.clear();
        self.owed_since.clear();
        for (rule, times) in cleanups {
            let label = [("rule", rule.to_owned())];
            self.owed.get_or_create(&label).set(times.len() as i64);
            if let Some(oldest) = times.iter().min() {
                self.owed_since
                    .get_or_create(&label)
                    .set(oldest.as_second());
            }
        }
    }

    pub fn text(&self) -> String {
        let since = self
            .waiting_since
            .lock()
            .expect("nothing panics under this lock");
        self.oldest_wait.set(since.map_or(0.0, |since| {
            Timestamp::now()
                .duration_since(since)
                .as_secs_f64()
                .max(0.0)
        }));
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a String takes any text");
        text
    }
}
