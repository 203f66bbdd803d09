//! Logging in to a real API server.
#![cfg(unix)]

use derig_cluster::api::Request;
use derig_cluster::api::connect::{Connection, Error, Options, connect};
use derig_testbed::Scene;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

async fn connect_as(scene: &Scene, user: Value) -> Result<Connection, Error> {
    let mut kubeconfig = scene.kubeconfig();
    kubeconfig["users"][0]["user"] = user;
    std::fs::write(scene.path("user.kubeconfig"), kubeconfig.to_string()).unwrap();
    connect(&Options {
        kubeconfig: Some(scene.path("user.kubeconfig")),
        concurrency: 4,
        ..Options::default()
    })
    .await
}

fn token(scene: &Scene) -> String {
    scene
        .kubectl("create token default -o json")
        .exits(0)
        .json()["status"]["token"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn plugin(script: &str) -> Value {
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}})
}

#[tokio::test]
async fn a_credential_plugin_runs_once_and_again_only_when_its_token_expires() {
    let scene = Scene::new();
    for (expiry, is_refreshed) in [
        ("2999-01-01T00:00:00Z", false),
        ("2001-01-01T00:00:00Z", true),
    ] {
        let runs = scene.path(expiry);
        let status = json!({"token": token(&scene), "expirationTimestamp": expiry});
        let script = format!(
            "echo >> '{}'; echo '{}'",
            runs.display(),
            json!({"status": status})
        );
        let connection = connect_as(&scene, plugin(&script)).await.unwrap();
        connection
            .api
            .send::<IgnoredAny>(Request::get("/apis"))
            .await
            .unwrap();
        assert_eq!(
            connection.user,
            scene.text("system:serviceaccount:$ns:default")
        );
        assert_eq!(std::fs::read(runs).unwrap().len() > 1, is_refreshed);
    }
}

#[tokio::test]
async fn a_token_file_may_end_in_a_newline() {
    let scene = Scene::new();
    scene.write("token", &format!("{}\n", token(&scene)));
    let connection = connect_as(&scene, json!({"tokenFile": "token"}))
        .await
        .unwrap();
    assert!(
        connection
            .groups
            .contains(&"system:serviceaccounts".to_owned())
    );
}

#[tokio::test]
async fn a_failed_login_says_what_to_do_and_shows_no_credential() {
    let scene = Scene::new();
    for user in [
        json!({"token": "hunter2"}),
        plugin("echo hunter2; exit 1"),
        plugin("echo hunter2"),
    ] {
        let error = connect_as(&scene, user).await.err().unwrap();
        let message = error.to_string();
        assert!(
            error.is_unreachable()
                && message.contains("log in again")
                && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_token_file_with_a_newline_is_read_again_when_its_token_is_rejected() {
    let scene = Scene::new();
    scene.write("token", &format!("{}\n", token(&scene)));
    let api = connect_as(&scene, json!({"tokenFile": "token"}))
        .await
        .unwrap()
        .api;
    scene.admin().delete("ServiceAccount default").unwrap();
    // The server remembers a good token for some seconds.
    scene.wait_until("the token is rejected", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        Ok(scene
            .kubectl("get --raw /api --kubeconfig user.kubeconfig")
            .code
            != Some(0))
    });

    scene.write("token", &format!("{}\n", token(&scene)));

    api.send::<IgnoredAny>(Request::get("/apis")).await.unwrap();
}
