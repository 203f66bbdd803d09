//! `cargo demo [--keep | external | CASE]`: builds derig and shows it at work on a real control plane.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use derig_testbed::cases::{CASES, Case, Stage};
use derig_testbed::{Cluster, demo};
use serde_json::{Deserializer, Value};

fn main() -> Result<()> {
    derig_testbed::check_platform()?;
    let keep = match env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--keep" => true,
        [name] if name == "external" => {
            demo::external::play(&build_derig()?);
            return Ok(());
        }
        [name] if let Some((_, case)) = CASES.iter().find(|(known, _)| known == name) => {
            return play(*case);
        }
        _ => bail!(
            "usage: cargo demo [--keep | external | {}]",
            CASES.map(|(name, _)| name).join(" | ")
        ),
    };
    let derig = build_derig()?;
    println!("Starting etcd, kube-apiserver and kube-controller-manager on loopback.\n");
    let cluster = Cluster::start()?;
    demo::play(&cluster, &derig);

    if keep {
        let shop = demo::shop(&cluster, "shop-c");
        println!(
            "\nThe cluster stays up until Ctrl-C, with a third shop to try. In another terminal:\n"
        );
        println!(
            "  export KUBECONFIG={}",
            shop.path("admin.kubeconfig").display()
        );
        println!("  {} delete namespace shop-c", derig.display());
        loop {
            thread::park();
        }
    }
    Ok(())
}

fn play(case: Case) -> Result<()> {
    let derig = build_derig()?;
    println!(
        "Starting a control plane and `derig controller` on loopback. The product's operators are simulated."
    );
    case(&Stage::start(&derig)?);
    Ok(())
}

fn build_derig() -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    // These describe the demo's own package, and would make ring's build script run again each time.
    let is_inherited =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited)) {
        _ = cargo.env_remove(name);
    }
    // With the example, the dependencies have the features with which they were just built.
    let build = cargo
        .args([
            "build",
            "--bin",
            "derig",
            "--example",
            "demo",
            "--message-format",
            "json-render-diagnostics",
        ])
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(build.status.success(), "derig did not build");
    let messages = Deserializer::from_slice(&build.stdout)
        .into_iter::<Value>()
        .flatten();
    let mut built = messages.filter(|message| message["target"]["name"] == "derig");
    built
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no derig binary")
}
