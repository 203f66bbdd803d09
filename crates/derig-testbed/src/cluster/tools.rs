//! The programs that the testbed runs, fetched once into the user's cache.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use rattler_package_streaming::read::{extract_conda_via_streaming, extract_tar_bz2};
use ureq::tls::{RootCerts, TlsConfig};

use super::pki::cryptography;

pub const OWN_BINARIES: &str = "DERIG_TESTBED_BIN";
const VERSION: &str = "DERIG_TESTBED_KUBERNETES";

/// One of conda-forge's packages for linux-64.
struct Package {
    archive: &'static str,
    sha256: &'static str,
}

const ETCD: Package = Package {
    archive: "etcd-3.4.16-ha8f183a_0.tar.bz2",
    sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
};
const OLDEST_SERVER: Package = Package {
    archive: "kubernetes-server-1.30.3-haa56f51_0.conda",
    sha256: "f56586392571c56af013cdf364167ae8dc7d7ab93acc06bab90d5133f62a60f6",
};
const NEWEST_SERVER: Package = Package {
    archive: "kubernetes-server-1.34.3-h6950dcc_0.conda",
    sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
};
const CLIENT: Package = Package {
    archive: "kubernetes-client-1.34.3-h6950dcc_0.conda",
    sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
};
const HELM_3: Package = Package {
    archive: "kubernetes-helm-3.19.0-h519d9b9_0.conda",
    sha256: "fe3c66055645592d83f85603ad03392cb1df5fa205786f6b3dd5e8548009a899",
};
const HELM_4: Package = Package {
    archive: "kubernetes-helm-4.2.0-h519d9b9_0.conda",
    sha256: "3ffe57d53a8e727ac8c896efad0c2cd334bda2aa9d79332a0b63beccbbff693b",
};

fn server() -> Result<Package> {
    match env::var(VERSION).as_deref() {
        Ok("1.30") => Ok(OLDEST_SERVER),
        Ok("1.34") | Err(_) => Ok(NEWEST_SERVER),
        Ok(other) => bail!(
            "{VERSION} is {other:?}; choose 1.30 or 1.34, or bring other servers with {OWN_BINARIES}"
        ),
    }
}

#[derive(Clone, Copy)]
pub enum Tool {
    Etcd,
    ApiServer,
    ControllerManager,
    Kubectl,
    Helm3,
    Helm4,
}

impl Tool {
    pub const ALL: [Self; 6] = [
        Self::Etcd,
        Self::ApiServer,
        Self::ControllerManager,
        Self::Kubectl,
        Self::Helm3,
        Self::Helm4,
    ];

    /// Where the program is, after fetching it if need be.
    pub fn path(self) -> Result<PathBuf> {
        let (package, name) = match self {
            Self::Etcd => (ETCD, "etcd"),
            Self::ApiServer => (server()?, "kube-apiserver"),
            Self::ControllerManager => (server()?, "kube-controller-manager"),
            Self::Kubectl => (CLIENT, "kubectl"),
            Self::Helm3 => (HELM_3, "helm"),
            Self::Helm4 => (HELM_4, "helm"),
        };
        let Some(folders) = env::var_os(OWN_BINARIES) else {
            return Ok(package.unpacked()?.join("bin").join(name));
        };
        let name = if matches!(self, Self::Helm3) {
            "helm3"
        } else {
            name
        };
        let path = env::split_paths(&folders)
            .map(|folder| folder.join(name))
            .find(|path| path.is_file())
            .with_context(|| {
                format!("{OWN_BINARIES} is set, but none of its folders has {name}")
            })?;
        Ok(std::path::absolute(path)?)
    }
}

impl Package {
    fn unpacked(&self) -> Result<PathBuf> {
        let cache = dirs::cache_dir()
            .context("the user has no cache folder")?
            .join("derig-testbed");
        let folder = cache.join(
            self.archive
                .trim_end_matches(".conda")
                .trim_end_matches(".tar.bz2"),
        );
        if folder.exists() {
            return Ok(folder);
        }
        fs::create_dir_all(&cache)?;
        let lock = File::create(cache.join("lock"))?;
        lock.lock()?;
        if !folder.exists() {
            // The folder gets its name only when whole and verified, so a killed download is never used.
            let partial = cache.join("partial");
            if partial.exists() {
                fs::remove_dir_all(&partial)?;
            }
            self.fetch_into(&partial).with_context(|| {
                format!(
                    "could not fetch {}; {OWN_BINARIES} can point at binaries already here",
                    self.archive
                )
            })?;
            fs::rename(partial, &folder)?;
        }
        Ok(folder)
    }

    fn fetch_into(&self, folder: &Path) -> Result<()> {
        let channel = Channel::from_str(
            "conda-forge",
            &ChannelConfig::default_with_root_dir(folder.into()),
        )?;
        let url = channel.platform_url(Subdir::Linux64).join(self.archive)?;
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(cryptography());
        let config = ureq::Agent::config_builder().tls_config(tls.build());
        let agent = config
            .timeout_connect(Some(Duration::from_secs(30)))
            .build()
            .new_agent();
        let body = agent.get(url.as_str()).call()?.into_body();

        let style =
            ProgressStyle::with_template("Fetching {msg} {wide_bar} {bytes}/{total_bytes}")?;
        let bar = ProgressBar::new(body.content_length().unwrap_or(0))
            .with_style(style)
            .with_message(self.archive);
        if bar.is_hidden() {
            eprintln!("Fetching {}", self.archive);
        }
        let download = bar.wrap_read(body.into_reader());
        let unpacked = if self.archive.ends_with(".conda") {
            extract_conda_via_streaming(download, folder)?
        } else {
            extract_tar_bz2(download, folder)?
        };
        bar.finish_and_clear();

        let sha256 = hex::encode(unpacked.sha256);
        ensure!(
            sha256 == self.sha256,
            "its SHA-256 is {sha256}, not the pinned {}",
            self.sha256
        );
        Ok(())
    }
}
