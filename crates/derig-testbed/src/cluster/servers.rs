//! Starting etcd, the API server and the controller manager.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Child;
use std::sync::Mutex;

use anyhow::{Result, bail};
use rcgen::KeyPair;

use super::api::Api;
use super::kubeconfig;
use super::pki::Authority;
use super::sandbox::Sandbox;
use super::tools::Tool;
use crate::wait;

const PORT_ATTEMPTS: usize = 5;

pub struct Servers {
    pub admin: Api,
    pub sandbox: Sandbox,
    processes: Mutex<Vec<Server>>,
    api_flags: String,
}

struct Server {
    process: Child,
    log: PathBuf,
}

/// Flags beyond those that every cluster has.
#[derive(Clone, Copy, Default)]
pub struct MoreFlags {
    pub etcd: &'static str,
    pub api_server: &'static str,
}

impl Servers {
    pub fn start(authority: &Authority, more: MoreFlags) -> Result<Self> {
        // Another program may take a port between our choosing it and a server's binding it.
        for _ in 1..PORT_ATTEMPTS {
            match Self::start_on(free_ports()?, authority, more) {
                Err(error) if format!("{error:#}").contains("address already in use") => continue,
                started => return started,
            }
        }
        Self::start_on(free_ports()?, authority, more)
    }

    fn start_on(
        [api_port, etcd_port, peer_port]: [u16; 3],
        authority: &Authority,
        more: MoreFlags,
    ) -> Result<Self> {
        let url = format!("https://127.0.0.1:{api_port}");
        let admin = Api::with_certificate(
            &url,
            authority,
            &authority.user("admin", Some("system:masters"))?,
        )?;
        let mut servers = Self {
            admin,
            sandbox: Sandbox::new()?,
            processes: Mutex::default(),
            api_flags: String::new(),
        };
        servers.write_credentials(&url, authority)?;

        let etcd = format!("http://127.0.0.1:{etcd_port}");
        let peer = format!("http://127.0.0.1:{peer_port}");
        let etcd_flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd}
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}
             {}",
            more.etcd
        );
        servers.spawn(Tool::Etcd, &etcd_flags)?;

        // Services get loopback addresses, so that the API server's calls to webhooks stay on this machine.
        servers.api_flags = format!(
            "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api_port}
             --service-cluster-ip-range=127.64.0.0/16 --endpoint-reconciler-type=none
             --tls-cert-file=server.crt --tls-private-key-file=server.key --client-ca-file=ca.crt
             --authorization-mode=RBAC --service-account-issuer={url}
             --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key {}",
            more.api_server
        );
        servers.spawn(Tool::ApiServer, &servers.api_flags)?;
        servers.wait_for("/readyz")?;

        // The stand-in kubelet sends no heartbeats and attaches no volumes.
        // The quota controller would watch every kind for nothing.
        servers.spawn(
            Tool::ControllerManager,
            "--kubeconfig=controllers.kubeconfig --secure-port=0 --leader-elect=false --root-ca-file=ca.crt
             --service-account-private-key-file=accounts.key --use-service-account-credentials
             --controllers=*,-node-lifecycle-controller,-persistentvolume-attach-detach-controller,-resourcequota-controller
             --kube-api-qps=200 --kube-api-burst=400",
        )?;
        servers.wait_for("/api/v1/namespaces/default/serviceaccounts/default")?;
        Ok(servers)
    }

    pub fn restart_api_server(&self) -> Result<()> {
        self.processes
            .lock()
            .unwrap()
            .retain(|server| !server.log.ends_with("kube-apiserver.log"));
        self.spawn(Tool::ApiServer, &self.api_flags)?;
        self.wait_for("/readyz")
    }

    fn write_credentials(&self, url: &str, authority: &Authority) -> Result<()> {
        let server = authority.server("127.0.0.1")?;
        let accounts = KeyPair::generate()?;
        let controllers = authority.user("system:kube-controller-manager", None)?;
        for (name, text) in [
            ("ca.crt", authority.pem()),
            ("server.crt", server.certificate.pem()),
            ("server.key", server.key.serialize_pem()),
            ("accounts.pub", accounts.public_key_pem()),
            ("accounts.key", accounts.serialize_pem()),
            (
                "controllers.kubeconfig",
                kubeconfig(url, authority, &controllers, "default").to_string(),
            ),
        ] {
            fs::write(self.sandbox.folder().join(name), text)?;
        }
        Ok(())
    }

    fn spawn(&self, tool: Tool, flags: &str) -> Result<()> {
        let program = tool.path()?;
        let log = self
            .sandbox
            .folder()
            .join(program.file_name().unwrap_or_default())
            .with_extension("log");
        let output = File::create(&log)?;
        let mut command = self.sandbox.command(program);
        let process = command
            .args(flags.split_whitespace())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()?;
        self.processes.lock().unwrap().push(Server { process, log });
        Ok(())
    }

    fn wait_for(&self, path: &str) -> Result<()> {
        wait::until(&format!("the API server serves {path}"), || {
            self.processes
                .lock()
                .unwrap()
                .iter_mut()
                .try_for_each(Server::ensure_running)?;
            Ok(self.admin.serves(path))
        })
    }
}

impl Server {
    fn ensure_running(&mut self) -> Result<()> {
        let Some(status) = self.process.try_wait()? else {
            return Ok(());
        };
        let log = fs::read_to_string(&self.log)?;
        let lines: Vec<_> = log.lines().collect();
        bail!(
            "a server ended with {status}:\n{}",
            lines[lines.len().saturating_sub(10)..].join("\n")
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let api = bind()?;
    let etcd = bind()?;
    let peer = bind()?;
    Ok([
        api.local_addr()?.port(),
        etcd.local_addr()?.port(),
        peer.local_addr()?.port(),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taken_port_gives_the_error_that_is_retried() {
        let taken = TcpListener::bind("127.0.0.1:0").unwrap();
        let [api, etcd, _] = free_ports().unwrap();
        let ports = [api, etcd, taken.local_addr().unwrap().port()];

        let error = Servers::start_on(ports, &Authority::new().unwrap(), MoreFlags::default())
            .err()
            .expect("etcd cannot start");

        assert!(
            format!("{error:#}").contains("address already in use"),
            "{error:#}"
        );
    }
}
