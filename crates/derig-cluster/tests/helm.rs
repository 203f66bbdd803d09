//! Releases that the real Helm installed, taken through the steps around a teardown.

use std::time::Duration;

use derig_cluster::api::connect::{Connection, Options, connect};
use derig_cluster::helm::{Error, Release, Settings};
use derig_testbed::{Helm, Scene, Webhook};
use tokio::time::Instant;

const SETTINGS: &str = "ConfigMap settings: {}";
const RECORD: &str = "Secret sh.helm.release.v1.store.v1";

fn job(name: &str, event: &str, weight: i32, policy: &str, run: &str) -> String {
    let annotations = format!(
        "helm.sh/hook: {event}, helm.sh/hook-weight: '{weight}', helm.sh/hook-delete-policy: '{policy}'"
    );
    format!("Job {name}: {{annotations: {{{annotations}}}, run: '{run}'}}")
}

fn installed(helm: Helm, objects: &[&str]) -> Scene {
    let scene = Scene::new();
    scene.write_chart(objects);
    scene.helm(helm, "install store chart").exits(0);
    scene
}

struct Uninstall {
    connection: Connection,
    release: Release,
    settings: Settings,
}

impl Uninstall {
    async fn of(scene: &Scene) -> Self {
        Self::by(scene, None).await
    }

    async fn by(scene: &Scene, as_user: Option<String>) -> Self {
        scene.write("derig.kubeconfig", &scene.kubeconfig().to_string());
        let kubeconfig = Some(scene.path("derig.kubeconfig"));
        let connection = connect(&Options {
            kubeconfig,
            as_user,
            concurrency: 4,
            ..Options::default()
        })
        .await
        .unwrap();
        let Connection {
            api,
            kinds,
            namespace,
            ..
        } = &connection;
        let release = Release::load(api, kinds, namespace, "store")
            .await
            .unwrap()
            .unwrap();
        let deadline = Instant::now() + Duration::from_secs(60);
        Self {
            connection,
            release,
            settings: Settings {
                no_hooks: false,
                keep_history: false,
                deadline,
            },
        }
    }

    fn names(&self) -> Vec<String> {
        self.release
            .named()
            .into_iter()
            .map(|named| named.address.name)
            .collect()
    }

    async fn denials(&self) -> Vec<String> {
        let denials = self.release.probe(&self.connection.api, false, false).await;
        denials
            .into_iter()
            .map(|(address, why)| format!("{}: {why}", address.name))
            .collect()
    }

    async fn begin(&self) -> Result<(), Error> {
        self.release
            .begin(&self.connection.api, &self.settings, &mut drop)
            .await
    }

    async fn finish(&self) -> Result<(), Error> {
        self.release
            .finish(&self.connection.api, &self.settings, &mut drop)
            .await
    }
}

fn status(scene: &Scene, helm: Helm) -> String {
    scene.helm(helm, "status store -o json").exits(0).json()["info"]["status"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn hooks_run_once_and_in_order_although_the_uninstall_is_repeated() {
    for helm in [Helm::V3, Helm::V4] {
        let scene = installed(
            helm,
            &[
                SETTINGS,
                &job("a-second", "pre-delete", 5, "hook-succeeded", "true"),
                &job("b-first", "pre-delete", -5, "before-hook-creation", "true"),
                &job("last", "post-delete", 0, "hook-succeeded", "true"),
                "Secret login: {annotations: {helm.sh/hook: 'pre-install,pre-delete'}}",
            ],
        );
        let first = Uninstall::of(&scene).await;
        assert_eq!(first.names(), ["settings"]);
        assert_eq!(first.denials().await, [""; 0]);
        assert_eq!(status(&scene, helm), "deployed");
        first.begin().await.unwrap();
        assert_eq!(status(&scene, helm), "uninstalling");

        let second = Uninstall::of(&scene).await;
        second.begin().await.unwrap();
        second.finish().await.unwrap();
        assert_eq!(scene.finished_jobs(), ["b-first", "a-second", "last"]);
        scene.assert_gone(&format!("Job a-second, Job last, {RECORD}"));
        assert!(scene.admin().exists("Job b-first").unwrap());
        scene.helm(helm, "install store chart").exits(0);
    }
}

#[tokio::test]
async fn a_failed_hook_stops_the_uninstall_and_can_be_retried_or_skipped() {
    let scene = installed(
        Helm::V4,
        &[
            SETTINGS,
            &job("backup", "pre-delete", 0, "hook-succeeded", "false"),
        ],
    );
    let mut uninstall = Uninstall::of(&scene).await;
    let mut attempts = Vec::new();
    for _ in 0..2 {
        let error = uninstall.begin().await.unwrap_err().to_string();
        assert!(
            error.starts_with(&scene.text("the pre-delete hook Job $ns/backup failed")),
            "{error}"
        );
        attempts.push(scene.get("Job backup")["metadata"]["uid"].clone());
    }
    assert_ne!(attempts[0], attempts[1]);
    assert_eq!(status(&scene, Helm::V4), "deployed");

    uninstall.settings.no_hooks = true;
    uninstall.begin().await.unwrap();
    assert_eq!(status(&scene, Helm::V4), "uninstalling");
}

#[tokio::test]
async fn a_hook_left_running_is_taken_over() {
    let scene = installed(
        Helm::V4,
        &[
            SETTINGS,
            &job("backup", "pre-delete", 0, "hook-succeeded", "sleep 4"),
        ],
    );
    let mut hasty = Uninstall::of(&scene).await;
    hasty.settings.deadline = Instant::now() + Duration::from_secs(1);
    assert!(
        hasty
            .begin()
            .await
            .unwrap_err()
            .to_string()
            .contains("did not finish within --timeout")
    );

    Uninstall::of(&scene).await.begin().await.unwrap();
    assert_eq!(scene.finished_jobs(), ["backup"]);
}

#[tokio::test]
async fn an_upgrade_after_the_plan_stops_the_uninstall() {
    let scene = installed(Helm::V4, &[SETTINGS]);
    let uninstall = Uninstall::of(&scene).await;
    scene.helm(Helm::V4, "upgrade store chart").exits(0);
    assert!(matches!(uninstall.begin().await, Err(Error::Changed(_))));
    assert!(matches!(uninstall.finish().await, Err(Error::Changed(_))));
    assert_eq!(status(&scene, Helm::V4), "deployed");
}

#[tokio::test]
async fn an_edit_of_the_record_after_the_plan_survives_its_marking() {
    let scene = installed(Helm::V4, &[SETTINGS]);
    let uninstall = Uninstall::of(&scene).await;
    scene
        .admin()
        .patch(RECORD, "metadata: {labels: {team: shop}}")
        .unwrap();

    uninstall.begin().await.unwrap();

    assert_eq!(status(&scene, Helm::V4), "uninstalling");
    assert_eq!(scene.get(RECORD)["metadata"]["labels"]["team"], "shop");
}

#[tokio::test]
async fn a_record_that_a_finalizer_holds_is_not_called_removed() {
    let scene = installed(Helm::V4, &[SETTINGS]);
    scene
        .admin()
        .patch(RECORD, "metadata: {finalizers: [example.com/backup]}")
        .unwrap();
    let mut uninstall = Uninstall::of(&scene).await;
    uninstall.settings.deadline = Instant::now();

    let error = uninstall.finish().await.unwrap_err();

    assert!(matches!(error, Error::Lingering(_)), "{error}");
    scene
        .admin()
        .patch(RECORD, "metadata: {finalizers: null}")
        .unwrap();
    uninstall.finish().await.unwrap();
}

#[tokio::test]
async fn a_failed_upgrade_counts_with_the_deployed_revision_and_its_history_can_be_kept() {
    let scene = installed(Helm::V3, &[SETTINGS]);
    scene.write_chart(&[
        "ConfigMap newer: {}",
        &job("check", "post-upgrade", 0, "hook-failed", "false"),
    ]);
    scene.helm(Helm::V3, "upgrade store chart").exits(1);
    let mut uninstall = Uninstall::of(&scene).await;
    assert_eq!(uninstall.names(), ["settings", "newer"]);
    uninstall.settings.keep_history = true;
    uninstall.begin().await.unwrap();
    assert_eq!(Uninstall::of(&scene).await.names(), ["settings", "newer"]);
    uninstall.finish().await.unwrap();
    let history = scene
        .helm(Helm::V3, "history store -o json")
        .exits(0)
        .json();
    assert_eq!(
        [&history[0]["status"], &history[1]["status"]],
        ["superseded", "uninstalled"]
    );

    let purge = Uninstall::of(&scene).await;
    assert_eq!(purge.names(), [""; 0]);
    purge.begin().await.unwrap();
    purge.finish().await.unwrap();
    scene.helm(Helm::V3, "history store").exits(1);
}

#[tokio::test]
async fn what_the_caller_may_not_do_is_found_beforehand() {
    let scene = installed(
        Helm::V4,
        &[
            SETTINGS,
            &job("backup", "pre-delete", 0, "hook-succeeded", "true"),
        ],
    );
    scene
        .kubectl("create role reader --verb=get,list,watch --resource=secrets,jobs")
        .exits(0);
    scene
        .kubectl("create rolebinding reader --role=reader --user=$ns-reader")
        .exits(0);
    let uninstall = Uninstall::by(&scene, Some(scene.text("$ns-reader"))).await;
    assert_eq!(uninstall.connection.user, scene.text("$ns-reader"));
    let denials = uninstall.denials().await;
    assert!(
        denials[0].starts_with("backup: the pre-delete hook needs permission to create jobs"),
        "{denials:?}"
    );
    assert!(
        denials[1].contains("history cannot be updated"),
        "{denials:?}"
    );
}

/// Alone, since the webhook sees every Secret.
#[tokio::test]
async fn a_denial_is_found_though_the_record_has_changed_since_it_was_loaded() {
    let scene = Scene::alone();
    scene.write_chart(&[SETTINGS]);
    scene.helm(Helm::V4, "install store chart").exits(0);
    let uninstall = Uninstall::of(&scene).await;
    let label = "metadata: {labels: {backed-up: today}}";
    scene.admin().patch(RECORD, label).unwrap();
    scene.apply("Deployment gate: {}");
    scene.serve(Webhook::on_update("Deployment gate", RECORD).denying("not today"));

    let denials = uninstall.denials().await;

    assert!(
        denials.len() == 1 && denials[0].contains("history cannot be updated"),
        "{denials:?}"
    );
}

#[tokio::test]
async fn a_release_may_take_its_own_namespace_with_it() {
    let scene = Scene::new();
    scene.write_chart(&[
        "Namespace $ns: {}",
        &job("last", "post-delete", 0, "hook-succeeded", "true"),
    ]);
    scene
        .helm(Helm::V4, "install store chart --take-ownership")
        .exits(0);
    let uninstall = Uninstall::of(&scene).await;
    uninstall.begin().await.unwrap();
    scene.kubectl("delete namespace $ns").exits(0);

    let mut lines = Vec::new();
    let Uninstall {
        connection,
        release,
        settings,
    } = &uninstall;
    release
        .finish(&connection.api, settings, &mut |line| lines.push(line))
        .await
        .unwrap();
    assert_eq!(
        lines,
        [scene.text(
            "Skipped the post-delete hook Job $ns/last: its namespace went with the release"
        )]
    );
}
