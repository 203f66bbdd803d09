//! Stand-ins for the kubelet and the Service, which run the installed Deployment's Pods as processes.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use derig_testbed::faults::{Forwarder, Route};
use derig_testbed::{Running, Scene};
use serde_json::{Value, json};

use super::super::support::{Rules, spare_address};

const DEPLOYMENT: &str = "Deployment derig-system/derig-controller";
/// Puts the folder `account` where a Pod has it. It runs in a mount namespace of its own.
const MOUNT: &str = r#"
    mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
    ln -s "$PWD/account" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@""#;
const UNSHARE: &str = "--mount --map-root-user sh mount.sh";

pub struct Pod {
    pub process: Running,
    pub address: SocketAddr,
}

pub struct Pods<'a> {
    scene: &'a Scene,
    service: Forwarder,
    /// The Service takes them in turn.
    endpoints: Arc<Mutex<Vec<SocketAddr>>>,
    can_mount: bool,
}

impl<'a> Pods<'a> {
    pub fn of(scene: &'a Scene) -> Self {
        let endpoints = Arc::<Mutex<Vec<SocketAddr>>>::default();
        let shared = endpoints.clone();
        let service = Forwarder::start(&scene.service_address(), move || {
            let mut endpoints = shared.lock().unwrap();
            let to = *endpoints.first()?;
            endpoints.rotate_left(1);
            Some(Route::to(to))
        });
        let mut kubeconfig = scene.kubeconfig();
        let authority = kubeconfig["clusters"][0]["cluster"]["certificate-authority-data"].as_str();
        let authority = BASE64_STANDARD.decode(authority.unwrap()).unwrap();
        scene.write("account/ca.crt", str::from_utf8(&authority).unwrap());
        scene.write("account/namespace", "derig-system");
        kubeconfig["users"][0]["user"] = json!({"tokenFile": "account/token"});
        scene.write("pod.kubeconfig", &kubeconfig.to_string());
        scene.write("mount.sh", MOUNT);
        let trial = scene.spawn("env", &format!("unshare {UNSHARE} true"));
        let pods = Self {
            scene,
            service,
            endpoints,
            can_mount: trial.finish().code == Some(0),
        };
        pods.replace_token();
        pods
    }

    /// Projects a new token, and revokes the last.
    pub fn replace_token(&self) {
        let scene = self.scene;
        scene.remove("Secret derig-system/token");
        scene.apply("Secret derig-system/token: {}");
        let account = &self.pod_spec()["serviceAccountName"];
        let request = format!(
            "create token {} -n derig-system --bound-object-kind Secret --bound-object-name token",
            account.as_str().unwrap()
        );
        scene.write("token", scene.kubectl(&request).exits(0).stdout.trim());
        std::fs::rename(scene.path("token"), scene.path("account/token")).unwrap();
    }

    /// As many as the Deployment asks for, each behind the Service.
    pub fn start_all(&self, binary: &Path) -> Vec<Pod> {
        let replicas = self.scene.get(DEPLOYMENT)["spec"]["replicas"].as_u64();
        let pods = Vec::from_iter((0..replicas.unwrap()).map(|_| self.start(binary)));
        for pod in &pods {
            self.wait_until_ready(pod, || ());
        }
        pods
    }

    /// With the container's arguments, but that it listens only on its own address.
    pub fn start(&self, binary: &Path) -> Pod {
        let address: SocketAddr = spare_address().parse().unwrap();
        let container = &self.pod_spec()["containers"][0];
        assert!(container["env"].is_null() && container["command"].is_null());
        let args: Vec<String> = serde_json::from_value(container["args"].clone()).unwrap();
        let args = args.join(" ").replace("0.0.0.0", &address.ip().to_string());
        let url = self.scene.kubeconfig()["clusters"][0]["cluster"]["server"].take();
        let (_, port) = url.as_str().unwrap().rsplit_once(':').unwrap();
        let variables = format!("KUBERNETES_SERVICE_HOST=127.0.0.1 KUBERNETES_SERVICE_PORT={port}");
        let process = if self.can_mount {
            let line = format!(
                "{variables} KUBECONFIG= {UNSHARE} {} {args}",
                binary.display()
            );
            self.scene.spawn("unshare", &line)
        } else {
            let line = format!("{variables} KUBECONFIG=pod.kubeconfig {args}");
            self.scene.spawn(binary, &line)
        };
        Pod { process, address }
    }

    /// Puts it behind the Service once its readiness probe passes.
    pub fn wait_until_ready(&self, pod: &Pod, meanwhile: impl Fn()) {
        let probe = &self.pod_spec()["containers"][0]["readinessProbe"]["httpGet"]["path"];
        let request = format!("get --raw {}", probe.as_str().unwrap());
        self.scene.wait_until("the Pod is ready", || {
            meanwhile();
            Ok(self.scene.call(&pod.address.to_string(), &request).code == Some(0))
        });
        self.endpoints.lock().unwrap().push(pod.address);
    }

    pub fn take_out_of_service(&self, pod: &Pod) {
        let mut endpoints = self.endpoints.lock().unwrap();
        endpoints.retain(|address| *address != pod.address);
    }

    /// Runs `call` once for each endpoint, each time on a new connection.
    pub fn through_each_endpoint(&self, call: impl Fn()) {
        let count = self.endpoints.lock().unwrap().len();
        for _ in 0..count {
            self.service.cut_all();
            call();
        }
    }

    pub fn pod_spec(&self) -> Value {
        self.scene.get(DEPLOYMENT)["spec"]["template"]["spec"].take()
    }
}
