//! TLS to the real API server: old certificates, cut connections, and credentials that end during a run.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use derig_testbed::Scene;
use derig_testbed::faults::{Forwarder, Route};
use serde_json::{Value, json};

use crate::support::{Derig, one_bucket};

const HOUR: Duration = Duration::from_secs(3600);
/// In bytes from the server: before, in and just after the handshake, and in a reply. They are no
/// more than derig's retries, so that even one request may meet them all.
const CUTS: [u64; 4] = [0, 300, 1500, 2500];

/// Writes `user.kubeconfig`.
fn log_in(scene: &Scene, server: Option<&Forwarder>, user: Value) {
    let mut kubeconfig = scene.kubeconfig();
    kubeconfig["users"][0]["user"] = user;
    if let Some(server) = server {
        kubeconfig["clusters"][0]["cluster"]["server"] =
            json!(format!("https://{}", server.address()));
    }
    scene.write("user.kubeconfig", &kubeconfig.to_string());
}

fn plugin(scene: &Scene, script: &str) -> Value {
    scene.write("plugin.sh", script);
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["plugin.sh"], "interactiveMode": "Never"}})
}

/// Deletes an operator with its Bucket, through cut connections. While derig waits for the
/// clean-up, `end_credentials` runs, and then every connection is cut.
fn delete_through_faults(scene: &Scene, user: Value, name: &str, end_credentials: impl FnOnce()) {
    let to = scene.server_address();
    let cuts = Arc::new(Mutex::new(Vec::new()));
    let pending = cuts.clone();
    let network = Forwarder::start("127.0.0.1:0", move || {
        let cut_after = pending.lock().unwrap().pop();
        Some(Route {
            cut_after,
            ..Route::to(to)
        })
    });
    log_in(scene, Some(&network), user);
    let order = scene.watch("Bucket photos, Deployment bucket-operator");
    scene.pause_cleanups();

    let mut derig = scene.start_deleting("-f install.yaml --kubeconfig user.kubeconfig");
    scene.wait_until("derig waits for the clean-up", || {
        assert!(!derig.has_ended());
        Ok(scene.get("Bucket photos")["metadata"]["deletionTimestamp"].is_string())
    });
    end_credentials();
    cuts.lock().unwrap().extend(CUTS);
    network.cut_all();
    scene.resume_cleanups();

    derig
        .finish()
        .exits(0)
        .mentions(&[name])
        .omits(&["eyJ", "PRIVATE KEY"]);
    assert_eq!(*cuts.lock().unwrap(), [0; 0]);
    scene.assert_gone("Deployment bucket-operator, CRD Bucket");
    order.assert_in_order();
    scene.assert_no_leak();
}

#[test]
fn a_client_certificate_may_be_of_version_1_and_must_fit_its_key() {
    let scene = Scene::new();
    scene.apply("ConfigMap notes: {}");
    let issue = || scene.version_1_certificate("microk8s", SystemTime::now() + HOUR);
    let (certificate, key) = issue();
    scene.write("client.crt", &certificate);
    let user = json!({"client-certificate": "client.crt", "client-key": "client.key"});
    log_in(&scene, None, user);
    let target = "configmap notes --kubeconfig user.kubeconfig";

    scene.write("client.key", &issue().1);
    scene.delete(target).exits(2).mentions(&["client key"]);
    scene.assert_nothing_deleted();

    scene.write("client.key", &key);
    scene.delete(target).exits(0).mentions(&["as microk8s"]);
    scene.assert_gone("ConfigMap notes");
}

#[test]
fn the_servers_certificate_is_checked_against_the_name_that_is_given() {
    let scene = Scene::new();
    scene.apply("ConfigMap notes: {}");
    // The certificate is for 127.0.0.1 alone.
    let server = format!("https://localhost:{}", scene.server_address().port());

    for flags in [
        format!("--server {server}"),
        "--tls-server-name elsewhere.test".to_owned(),
    ] {
        let outcome = scene.delete(&format!("configmap notes {flags}"));
        outcome.exits(4).mentions(&["certificate"]);
    }
    scene.assert_nothing_deleted();

    let flags = format!("--server {server} --tls-server-name 127.0.0.1");
    scene.delete(&format!("configmap notes {flags}")).exits(0);
    scene.assert_gone("ConfigMap notes");
}

#[test]
fn the_first_connections_may_be_cut() {
    let scene = Scene::new();
    scene.apply("ConfigMap notes: {}");
    let to = scene.server_address();
    // Of the three first requests, two are discovery's. So one of those is cut. HTTP/2 would add more.
    let mut routes = [None, None].into_iter();
    let route = move || routes.next().unwrap_or(Some(Route::to(to)));
    let network = Forwarder::start("127.0.0.1:0", route);
    let user = scene.kubeconfig()["users"][0]["user"].take();
    log_in(&scene, Some(&network), user);

    let line = "DISABLE_HTTP2=1 delete --yes configmap notes --kubeconfig user.kubeconfig";
    scene.derig(line).exits(0);
    scene.assert_gone("ConfigMap notes");
}

#[test]
fn a_deletion_outlasts_cut_connections_and_a_revoked_token() {
    let scene = one_bucket();
    scene.save_manifest("install.yaml");
    scene.apply(
        "
        ServiceAccount robot: {}
        Secret session: {}
        ClusterRoleBinding $ns-robot:
          roleRef: {kind: ClusterRole, name: cluster-admin}
          subjects: [{kind: ServiceAccount, name: robot, namespace: $ns}]
        ",
    );
    let script = r#"
        token=$(kubectl create token robot --bound-object-kind Secret --bound-object-name session)
        echo "$token" >>tokens
        echo '{"status": {"token": "'"$token"'", "expirationTimestamp": "2999-01-01T00:00:00Z"}}'"#;
    let tokens = || std::fs::read_to_string(scene.path("tokens")).unwrap();

    delete_through_faults(&scene, plugin(&scene, script), "$ns:robot", || {
        // A token ends with the object that it is bound to, once the server's cache has let go of it.
        scene.admin().delete("Secret session").unwrap();
        scene.apply("Secret session: {}");
        log_in(&scene, None, json!({"token": tokens().lines().next()}));
        scene.wait_until("the token is rejected", || {
            std::thread::sleep(Duration::from_millis(500));
            let probe = scene.kubectl("get --raw /api --kubeconfig user.kubeconfig");
            Ok(probe.stderr.contains("must be logged in"))
        });
    });

    assert_eq!(tokens().lines().count(), 2);
}

#[test]
fn a_deletion_outlasts_cut_connections_and_a_certificate_that_expires() {
    let scene = one_bucket();
    scene.save_manifest("install.yaml");
    let expires = SystemTime::now() + Duration::from_secs(5);
    for (file, expires) in [("first.json", expires), ("next.json", expires + HOUR)] {
        let (certificate, key) = scene.version_1_certificate("visitor", expires);
        let status = json!({"clientCertificateData": certificate, "clientKeyData": key});
        scene.write(file, &json!({"status": status}).to_string());
    }
    let second = expires.duration_since(UNIX_EPOCH).unwrap().as_secs();
    let script =
        format!("if [ $(date +%s) -lt {second} ]; then cat first.json; else cat next.json; fi");

    delete_through_faults(&scene, plugin(&scene, &script), "as visitor", || {
        scene.wait_until(
            "the certificate expires",
            || Ok(SystemTime::now() > expires),
        );
    });
}
