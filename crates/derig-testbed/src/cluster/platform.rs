//! What the testbed needs of the machine, and what to do where that is lacking.

use std::env::{self, consts};
use std::net::TcpListener;

use anyhow::{Result, bail};

use super::tools::OWN_BINARIES;

/// Fails, saying what works instead, unless the servers can be fetched or have been brought.
pub fn check_platform() -> Result<()> {
    match advice(consts::OS, consts::ARCH) {
        Some(advice) if env::var_os(OWN_BINARIES).is_none() => bail!(advice),
        _ => Ok(()),
    }
}

/// Panics unless all of 127.0.0.0/8 is loopback, which a server behind a Service needs.
#[track_caller]
pub fn assert_services_are_on_loopback() {
    assert!(
        TcpListener::bind("127.64.0.1:0").is_ok(),
        "this listens on a Service's address in 127.0.0.0/8, but only 127.0.0.1 is on loopback here; run it on Linux"
    );
}

/// `None` where conda-forge has every program.
fn advice(os: &str, arch: &str) -> Option<String> {
    let own_binaries = match (os, arch) {
        ("linux", "x86_64") => return None,
        ("macos", "aarch64") => format!(
            "On Apple silicon, conda-forge has the others, and Homebrew has etcd:\n\n  \
             micromamba create -y -p ~/derig-testbed -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34\n  \
             brew install etcd\n  \
             export {OWN_BINARIES}=~/derig-testbed/bin:$(brew --prefix)/bin"
        ),
        _ => format!("Set {OWN_BINARIES} to the folders that hold them."),
    };
    Some(format!(
        "the demo and the tests on a control plane fetch their servers only on Linux on x86-64, and this is {os} on {arch}.\n\n\
         These need no servers:\n\n  \
         cargo install --locked --path crates/derig\n  \
         cargo test -p derig-model -p derig-core\n\n\
         `cargo demo` needs etcd, kube-apiserver, kube-controller-manager and kubectl.\n{own_binaries}"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_platform_with_no_pinned_builds_is_told_what_works() {
        assert_eq!(advice("linux", "x86_64"), None);
        for (os, arch) in [
            ("macos", "aarch64"),
            ("macos", "x86_64"),
            ("linux", "aarch64"),
        ] {
            let advice = advice(os, arch).unwrap();
            assert!(advice.contains("cargo test -p") && advice.contains(OWN_BINARIES));
            assert_eq!(
                advice.contains("micromamba"),
                (os, arch) == ("macos", "aarch64")
            );
        }
    }
}
