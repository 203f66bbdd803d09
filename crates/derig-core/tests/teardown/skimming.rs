//! A plan keeps only some of the objects that it lists across the cluster, and is the same for it.

use derig_core::plan::report::Report;
use derig_core::plan::{Next, Planner};
use derig_core::target::request::Request;
use derig_model::names::builtin::{NAMESPACE, SECRET};
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Detail, Failure, Read};
use proptest::prelude::*;

use crate::generated::recipe;
use crate::model::{Cluster, Session};
use crate::objects::*;
use crate::properties::config;

/// The plan, which must equal the one that keeps everything.
fn planned(cluster: &Cluster, request: &Request) -> (Planner, Report) {
    let mut session = Session::without_faults(cluster.clone());
    let whole = Request {
        reads_everything: true,
        ..request.clone()
    };
    let (planner, plan) = session.plan(request);
    assert_eq!(plan.report, session.plan(&whole).1.report);
    (planner, plan.report)
}

fn profiles(namespace: &str) -> Vec<Object> {
    (0..50)
        .map(|number| object(PROFILE, &format!("{namespace}/profile-{number}")))
        .collect()
}

fn shop() -> Request {
    naming([&object(NAMESPACE, "shop")])
}

#[test]
fn custom_objects_elsewhere_are_kept_only_if_they_have_a_finalizer() {
    let drafts = widget(HOSTED, "blog/drafts");
    let objects = [profiles("shop"), profiles("blog"), vec![drafts.clone()]].concat();

    let (Planner { snapshot, .. }, report) = planned(&Cluster::of(objects), &shop());

    assert!(!report.refused);
    assert_eq!(snapshot.of_kind(&PROFILE.id()).count(), 50);
    assert!(snapshot.at(&drafts.address).is_some());
    let sees = |namespace| snapshot.sees(&PROFILE.id(), namespace);
    assert_eq!(
        [Some("shop"), Some("blog"), None].map(sees),
        [true, false, false]
    );
}

#[test]
fn a_clean_up_that_needs_the_target_through_an_object_with_no_finalizer_is_found() {
    let login = object(SECRET, "shop/login");
    let account = object(PROFILE, "bank/account").referring_to(&login);
    let drafts = widget(HOSTED, "blog/drafts").referring_to(&account);
    let objects = [profiles("blog"), vec![login, account, drafts]].concat();

    let (_, report) = planned(&Cluster::of(objects), &shop());

    let refusals = format!("{:?}", report.refusals);
    assert!(
        refusals.contains("through Profile bank/account"),
        "{refusals}"
    );
}

#[test]
fn a_skimmed_kind_that_then_cannot_be_read_whole_is_not_asked_for_again() {
    let objects = [profiles("shop"), profiles("blog")].concat();
    let (mut planner, _) = planned(&Cluster::of(objects), &shop());
    planner.request.reads_everything = true;
    let list = Read::list(&PROFILE.id(), None, Detail::Metadata);
    let asks_for_it = |planner: &mut Planner| matches!(planner.advance(), Ok(Next::Read(reads)) if reads.contains(&list));
    assert!(asks_for_it(&mut planner));

    let horizon = planner.snapshot.next_id();
    (planner.snapshot).record(list.clone(), horizon, Err(Failure::Forbidden));

    assert!(!asks_for_it(&mut planner));
    assert_eq!(
        planner.snapshot.outcome(&list),
        Some(&Err(Failure::Forbidden))
    );
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn skimming_changes_no_plan(recipe in recipe(), with_dependents: bool) {
        let scenario = recipe.scenario();

        planned(&scenario.cluster, &Request { with_dependents, ..scenario.request() });
    }
}
