//! What happens in one scenario of a CleanupRule.

use derig_testbed::faults::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Broker,
    Http,
    Job,
}

/// How the broker behaves until each clean-up has been tried once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BrokerState {
    Up,
    Down,
    Busy,
    /// Its first replies are errors of several sorts.
    Erratic,
}

/// What is deleted before any Instance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Nothing,
    Plan,
    Rule,
}

/// What becomes of one Instance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Stays,
    /// It stays, without the label that the rule selects.
    Unselected,
    Deleted,
    /// It is deleted, and its finalizer is stripped.
    Forced,
    /// It is made after the rule, and deleted as soon as it has the finalizer.
    ShortLived,
    /// It is forced, and another of its name stands for another resource.
    Replaced,
    /// It is deleted just after another Instance of the same resource was made.
    Superseded,
}

#[derive(Debug)]
pub struct Shape {
    pub action: Action,
    pub deadline: &'static str,
    pub broker: BrokerState,
    pub loss: Loss,
    pub fates: Vec<Fate>,
    /// The first Instance has a Binding, which is deleted after it.
    pub has_binding: bool,
}

impl Shape {
    pub fn generate(seed: u64) -> Self {
        use BrokerState::*;
        use Fate::*;
        let mut rng = Rng::new(seed, "cleanup");
        let action = rng.pick(&[Action::Broker, Action::Broker, Action::Http, Action::Job]);
        let loss = rng.pick(&[
            Loss::Nothing,
            Loss::Nothing,
            Loss::Nothing,
            Loss::Plan,
            Loss::Rule,
        ]);
        let mut choices = vec![Stays, Unselected, Deleted, Deleted, Forced];
        // Without its Plan or its rule, a new Instance gets no complete record.
        if loss == Loss::Nothing {
            choices.extend([ShortLived, Replaced, Superseded, Superseded]);
        }
        let fates: Vec<Fate> = (0..2 + rng.below(3)).map(|_| rng.pick(&choices)).collect();
        Self {
            action,
            deadline: rng.pick(&["0s", "15m"]),
            broker: rng.pick(&[Up, Down, Busy, Erratic]),
            loss,
            has_binding: action == Action::Broker
                && matches!(fates[0], Deleted | Forced)
                && rng.chance(60),
            fates,
        }
    }
}
