//! Finding the users that some objects have now, for the decisions that a cache is not good enough for.

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use derig_model::names::GroupKind;
use derig_model::names::builtin::NAMESPACE;
use derig_model::names::kinds::{Kind, Kinds};
use derig_model::objects::Object;
use derig_model::objects::snapshot::{Detail, Read};
use derig_model::rules::DependencyRule;
use derig_model::rules::excerpt::{ALL, Excerpt, View, is_user};
use derig_model::rules::table::{Id, Layout, Table, id_of};
use derig_model::rules::uses::{InForce, Uses, guards_contents, lists_for};
use futures::future::{Either, join_all, select};

use super::index::{FEW, Index, Indexed, State};
use super::live::{Unlisted, with_served_kind};
use crate::api::pages::Pages;
use crate::api::{Api, Request, path, reads};

/// How many users a denial from the index names.
const NAMED: usize = 3;

/// Where users are looked for, and under which rules.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub api: &'a Api,
    pub kinds: &'a Kinds,
    pub in_force: &'a InForce,
    /// Spares the long lists. With it, a user has only the fields that rules read.
    pub index: Option<&'a Index>,
    /// The namespace in which nothing is kept.
    pub exempt: Option<&'a str>,
    /// How long a list may take.
    pub limit: Duration,
}

/// Some objects, the subjects, and what depends on them now.
pub struct Reading<'a> {
    reader: Reader<'a>,
    excerpt: Excerpt,
    unread: BTreeMap<GroupKind, Unlisted>,
}

/// What came of one list.
#[derive(Default)]
struct Source {
    listed: Option<Table>,
    /// A table of the index, with the version that it was proven to have reached.
    indexed: Option<(Arc<Indexed>, u64)>,
    problem: Option<Unlisted>,
}

impl<'a> Reader<'a> {
    /// Finds the dependents of `subjects` under `asked`, which are some of the rules in force.
    pub async fn read(self, subjects: &[Object], asked: &[&DependencyRule]) -> Reading<'a> {
        let lists = self.lists(subjects, asked);
        let sources = join_all(lists.iter().map(|read| self.source(read))).await;
        let mut reading = self.reading(Excerpt::default());
        let mut listed = Vec::new();
        // Each is locked once, and in the order of the kinds.
        let mut indexed = BTreeMap::new();
        for (read, source) in lists.into_iter().zip(sources) {
            listed.extend(source.listed);
            reading
                .unread
                .extend(source.problem.map(|problem| (read.kind.clone(), problem)));
            if let Some((table, version)) = source.indexed {
                let key = (read.kind, Arc::as_ptr(&table));
                let (_, latest) = indexed.entry(key).or_insert((table, version));
                *latest = version.max(*latest);
            }
        }
        let mut states = Vec::new();
        for ((kind, _), (table, version)) in &indexed {
            let state = table.state();
            if !state.as_ref().is_some_and(|state| state.is_at(*version)) {
                let problem = Unlisted::Unavailable("its watch has just failed".to_owned());
                reading.unread.entry(kind.clone()).or_insert(problem);
            }
            states.push(state);
        }
        let states = states.iter().filter_map(|state| Option::as_ref(state));
        let view = self.view(listed.iter().chain(states.map(|state| &state.table)));
        reading.excerpt = gather(&view, subjects, asked);
        reading
    }

    /// The subject with a few of its users, each read live, where the index names some in place of
    /// a long list. That can show that it is in use, and never that it is not.
    pub async fn read_some(self, subject: &Object, asked: &[&DependencyRule]) -> Reading<'a> {
        let view = self.view([]);
        let mut candidates = Vec::new();
        // Only all the users can show that a use lies on no cycle.
        for rule in asked
            .iter()
            .filter(|rule| rule.needs.selects(subject) && !view.is_on_a_cycle(rule))
        {
            let lists = self.lists(std::slice::from_ref(subject), &[rule]);
            for indexed in lists.iter().filter_map(|read| self.indexed(read)) {
                if let Some(State { table, .. }) = &*indexed.state()
                    && rule.user_kind() == Some(table.kind())
                {
                    let users = table
                        .candidates(rule, subject)
                        .filter_map(|key| table.get(key));
                    let users = users
                        .filter(|user| is_user(rule, user, subject))
                        .take(NAMED);
                    candidates.extend(users.map(|user| (indexed.clone(), user.address)));
                }
            }
        }
        let mut requests = Vec::new();
        for (indexed, address) in &candidates {
            let kind = &indexed.kind;
            // The controller may list a rule's users, and need not be allowed to get them.
            let one = Request::get(path(kind, address.namespace.as_deref(), None))
                .only_named(&address.name);
            let found = reads::list(self.api, kind, self.layout(&kind.id).detail(), one);
            requests.push(tokio::time::timeout(self.limit / 5, found));
        }
        let mut excerpt = Excerpt::default();
        for found in join_all(requests).await.into_iter().flatten().flatten() {
            found
                .objects
                .into_iter()
                .for_each(|user| _ = excerpt.insert(user));
        }
        excerpt.insert(subject.clone());
        self.reading(excerpt)
    }

    fn reading(self, excerpt: Excerpt) -> Reading<'a> {
        Reading {
            reader: self,
            excerpt,
            unread: BTreeMap::new(),
        }
    }

    fn view<'t>(self, tables: impl IntoIterator<Item = &'t Table>) -> View<'t>
    where
        'a: 't,
    {
        View::new(
            &self.in_force.rules,
            &self.in_force.former,
            tables,
            self.kinds,
            self.exempt,
        )
    }

    fn rules(self) -> impl Iterator<Item = &'a DependencyRule> {
        self.in_force.rules.iter().chain(&self.in_force.former)
    }

    fn layout(self, kind: &GroupKind) -> Layout {
        let mut layout = Layout::of(kind, self.rules(), self.kinds);
        layout.is_whole = self.index.is_none();
        layout
    }

    fn lists(self, subjects: &[Object], asked: &[&DependencyRule]) -> BTreeSet<Read> {
        let all = Vec::from_iter(self.rules());
        let widen = |mut read: Read| {
            if self.in_force.reads_whole_dependents {
                read.detail = Detail::Full;
            }
            read
        };
        let lists = subjects
            .iter()
            .flat_map(|subject| lists_for(subject, asked, &all, self.kinds));
        lists.map(widen).collect()
    }

    fn indexed(self, read: &Read) -> Option<Arc<Indexed>> {
        self.index?
            .instead_of(read, self.kinds, &self.layout(&read.kind))
    }

    /// A table of the index if it can be proven current, and otherwise a live list.
    async fn source(self, read: &Read) -> Source {
        let mut list = pin!(self.list(read));
        let Some(indexed) = self.indexed(read) else {
            return list.await;
        };
        let proof = pin!(indexed.catch_up(self.api));
        // Some servers allow no proof on a quiet kind, and there the list must not wait for it.
        let (proven, listed) = if indexed.was_proven() {
            (proof.await, None)
        } else {
            match select(proof, list.as_mut()).await {
                Either::Left((proven, _)) => (proven, None),
                Either::Right((source, _)) if source.problem.is_none() => return source,
                Either::Right((failed, proof)) => (proof.await, Some(failed)),
            }
        };
        let mut source = match (proven, listed) {
            (Some(_), _) => Source::default(),
            (None, Some(failed)) => failed,
            (None, None) => list.await,
        };
        // If the list has failed too, the doubt stays, and the users in the table still count.
        if proven.is_some() || source.problem.is_some() {
            source.indexed = Some((indexed.clone(), proven.unwrap_or_default()));
        }
        source
    }

    async fn list(self, read: &Read) -> Source {
        let fill = move |kind: Kind| async move {
            let empty = || Table::new(&kind, self.layout(&kind.id));
            let request = Request::get(path(&kind, read.namespace.as_deref(), None));
            let mut pages = Pages::new(self.api, &kind, read.detail, request);
            let mut table = empty();
            while let Some(page) = pages.next().await? {
                if page.is_first {
                    table = empty();
                }
                page.objects
                    .iter()
                    .for_each(|object| _ = table.insert(object));
            }
            Ok(table)
        };
        let earlier = &self.in_force.served_kinds;
        let listed = with_served_kind(self.api, self.kinds, &read.kind, earlier, fill);
        let too_slow = |_| Err(Unlisted::Unavailable("the server is too slow".to_owned()));
        match tokio::time::timeout(self.limit, listed)
            .await
            .unwrap_or_else(too_slow)
        {
            Ok(listed) => Source {
                listed,
                ..Source::default()
            },
            Err(problem) => Source {
                problem: Some(problem),
                ..Source::default()
            },
        }
    }
}

/// The subjects, and what decides their uses.
fn gather(view: &View, subjects: &[Object], asked: &[&DependencyRule]) -> Excerpt {
    // The subjects are kept as given, even if other objects have their names by now. But one may be
    // a dependent too, and the caller's copy may lack the fields that show it.
    let with_body = |subject: &Object| {
        let listed = view
            .get(&id_of(&subject.address))
            .filter(|listed| listed.uid == subject.uid);
        let mut subject = subject.clone();
        subject.body = listed.and_then(|listed| listed.body).or(subject.body);
        subject
    };
    let mut excerpt = Excerpt::default();
    let ids = Vec::from_iter(
        subjects
            .iter()
            .map(|subject| excerpt.insert(with_body(subject))),
    );
    for (subject, id) in subjects.iter().zip(&ids) {
        excerpt.add_with_users(view, id, ALL);
        for rule in asked
            .iter()
            .filter(|rule| guards_contents(rule, subject, view.kinds))
        {
            excerpt.absorb(contents_in_use(view, rule, with_body(subject)));
        }
    }
    excerpt
}

/// The first batch of the objects in a Namespace or CRD among which the rule keeps one, with their users.
fn contents_in_use(view: &View, rule: &DependencyRule, container: Object) -> Excerpt {
    let kind = &rule.needs.kind;
    let namespace = container.is(NAMESPACE).then(|| container.name());
    let keys = view
        .tables_of(kind)
        .flat_map(|table| table.keys(namespace, None));
    let ids: Vec<Id> = keys.map(|key| (kind.clone(), key.clone())).collect();
    let excerpts = ids.chunks(FEW).map(|batch| {
        let mut excerpt = Excerpt::default();
        excerpt.insert(container.clone());
        batch
            .iter()
            .for_each(|id| excerpt.add_with_users(view, id, FEW));
        excerpt
    });
    let keeps_it = |excerpt: &Excerpt| {
        let uses = excerpt.uses(view);
        let mut keeping = uses.of(&container.address).iter();
        keeping.any(|usage| std::ptr::eq(usage.rule, rule))
    };
    excerpts.into_iter().find(keeps_it).unwrap_or_default()
}

impl Reading<'_> {
    /// Complete only for the subjects, and for the rules of which there is no [`doubt`](Self::doubt).
    pub fn uses(&self) -> Uses<'_> {
        self.excerpt.uses(&self.reader.view([]))
    }

    /// Why any use, or any cycle, may have been missed.
    pub fn gap(&self) -> Option<String> {
        self.first_unread()
            .map(|(kind, problem)| format!("{kind} cannot be listed: {problem}"))
    }

    pub fn first_unread(&self) -> Option<(&GroupKind, &Unlisted)> {
        self.unread.first_key_value()
    }

    /// Why there may be uses under this rule that were not found.
    pub fn doubt(&self, rule: &DependencyRule) -> Option<String> {
        let mut kinds = rule.user_kind().into_iter().chain([&rule.needs.kind]);
        kinds.find_map(|kind| {
            Some(format!(
                "{kind} cannot be listed: {}",
                self.unread.get(kind)?
            ))
        })
    }
}
