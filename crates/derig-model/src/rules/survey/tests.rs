//! After any changes, a survey says what the uses among all the objects say.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::*;
use crate::names::Address;
use crate::names::kinds::Kinds;
use crate::objects::Object;
use crate::rules::OnDelete;
use crate::rules::holds::{marks_on, missing_from};
use crate::rules::table::{Layout, Table, id_of};
use crate::rules::uses::Uses;

const NAMES: [&str; 3] = ["a", "a-b", "b"];

fn kinds() -> Kinds {
    let kind = |(group, name, namespaced): (&str, &str, bool)| {
        let plural = name.to_lowercase() + "s";
        let fields = json!({"group": group, "kind": name, "versions": ["v1"], "plural": plural, "namespaced": namespaced, "verbs": []});
        serde_json::from_value::<Kind>(fields).unwrap()
    };
    let served = [
        ("a.io", "Host", true),
        ("a.io", "Image", true),
        ("a.io", "Site", false),
        ("", "Namespace", false),
    ];
    Kinds::new(served.map(kind), Vec::new())
}

fn side() -> impl Strategy<Value = Value> {
    select(&["Host", "Host", "Image", "Image", "Site", "Namespace"][..]).prop_map(
        |kind| json!({"group": if kind == "Namespace" { "" } else { "a.io" }, "kind": kind}),
    )
}

fn rules() -> impl Strategy<Value = Vec<DependencyRule>> {
    let extras = select(vec![
        json!({}),
        json!({"name": "a"}),
        json!({"selector": {"matchLabels": {"tier": "web"}}}),
        json!({"nameFrom": ".spec.uses"}),
        json!({"nameFrom": ".spec.uses", "namespace": "*"}),
        json!({"nameFrom": ".spec.uses", "namespace": "a"}),
        json!({"nameFrom": ".spec.uses", "namespaceFrom": ".spec.uses", "allowedNamespaces": ["*"]}),
    ]);
    let rule = (
        side(),
        side(),
        extras,
        any::<bool>(),
        select(&["p", "q"][..]),
    );
    let rule = rule.prop_map(|(user, needs, mut extras, denies, name)| {
        json_patch::merge(&mut extras, &needs);
        let spec = json!({"user": user, "needs": extras});
        DependencyRule {
            on_delete: [OnDelete::Hold, OnDelete::Deny][usize::from(denies)],
            ..DependencyRule::former(name, &spec).unwrap()
        }
    });
    prop::collection::vec(rule, 0..4)
}

fn object() -> impl Strategy<Value = Object> {
    let names = || select(&NAMES[..]);
    let finalizers = subsequence(vec!["hold.derig.dev/p", "foregroundDeletion"], 0..=2);
    let labels = subsequence(vec!["tier", "deny.derig.dev/q", "derig.dev/in-use"], 0..=3);
    let uses = subsequence(NAMES.to_vec(), 0..=2);
    let is_deleted = prop::bool::weighted(0.25);
    (side(), names(), names(), finalizers, labels, uses, is_deleted).prop_map(
        |(side, namespace, name, finalizers, labels, uses, is_deleted)| {
            let is_namespaced = side["kind"] == "Host" || side["kind"] == "Image";
            let metadata = json!({
                "namespace": is_namespaced.then_some(namespace), "name": name, "finalizers": finalizers,
                "labels": BTreeMap::from_iter(labels.into_iter().map(|key| (key, "web"))),
                "deletionTimestamp": is_deleted.then_some("2020-01-01T00:00:00Z"),
            });
            let api_version = if side["group"] == "" { "v1" } else { "a.io/v1" };
            let document = json!({"apiVersion": api_version, "kind": side["kind"], "metadata": metadata, "spec": {"uses": uses}});
            Object::from_value(&document).unwrap()
        },
    )
}

fn assert_agree(survey: &Survey, view: &View, objects: &BTreeMap<Address, Object>) {
    let (current, former) = (view.current.iter().copied(), view.former.iter().copied());
    let uses = Uses::with_former(current, former, objects.values(), view.kinds, view.exempt);
    let mut unmarked = BTreeSet::new();
    let mut leaving = BTreeSet::new();
    let mut counts = BTreeMap::from([("p", Counts::default()), ("q", Counts::default())]);
    for object in objects.values() {
        let (wanted, present) = (uses.marks_for(object), marks_on(object));
        let missing = missing_from(object, &wanted);
        if !missing.is_empty() {
            unmarked.insert(id_of(&object.address));
        } else if !present.is_empty() && (object.terminating() || !present.is_subset(&wanted)) {
            leaving.insert(id_of(&object.address));
        }
        for (name, counts) in &mut counts {
            let keeps = |rule: &DependencyRule| rule.name == *name && includes(&view.current, rule);
            counts.protected += usize::from(uses.direct(object).any(|usage| keeps(usage.rule)));
            counts.marked += present.iter().filter(|mark| mark.rule() == *name).count();
            counts.unmarked += missing.iter().filter(|mark| mark.rule() == *name).count();
        }
    }
    let findings = &survey.findings;
    assert_eq!(findings.unmarked, unmarked);
    assert!(findings.leaving.keys().eq(&leaving));
    for (name, counts) in counts {
        assert_eq!(findings.counts(name), counts, "{name}");
    }
}

proptest! {
    #[test]
    fn a_survey_follows_changes_to_objects_and_rules(
        current in rules(),
        mut former in rules(),
        rounds in prop::collection::vec(
            (prop::collection::vec((object(), prop::bool::weighted(0.2)), 1..8), prop::bool::weighted(0.1)),
            1..12,
        ),
        most in 1..6usize,
    ) {
        let kinds = kinds();
        former.truncate(1);
        former.iter_mut().for_each(|rule| rule.on_delete = OnDelete::Hold);
        let table = |kind: &Kind| Table::new(kind, Layout::of(&kind.id, current.iter().chain(&former), &kinds));
        let mut tables: Vec<Table> = kinds.iter().map(table).collect();
        let mut objects = BTreeMap::new();
        let mut survey = Survey::default();
        for (writes, skips_a_rule) in rounds {
            let mut changes = Changes::default();
            for (object, goes) in writes {
                let table = tables.iter_mut().find(|table| table.kind() == object.kind()).unwrap();
                if goes {
                    changes.affected.extend(table.remove(&object));
                    objects.remove(&object.address);
                } else {
                    changes.affected.extend(table.insert(&object));
                    objects.insert(object.address.clone(), object);
                }
            }
            let active = current.iter().skip(usize::from(skips_a_rule));
            let view = View::new(active, &former, &tables, &kinds, Some("b"));
            survey.advance(&view, changes, most);
            while survey.has_work() {
                survey.advance(&view, Changes::default(), most);
            }
            assert_agree(&survey, &view, &objects);
        }
    }
}
