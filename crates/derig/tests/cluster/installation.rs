//! derig under kubectl and in a shell, and the manual's links.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use derig_testbed::Scene;

use crate::support::{BINARY, Derig, one_bucket};

#[test]
fn under_kubectl_help_and_remedies_say_kubectl_derig() {
    let scene = Scene::new();
    scene.apply("ConfigMap notes: {finalizers: [$group/cleanup]}");
    scene.admin().delete("ConfigMap notes").unwrap();
    // As `cargo install` leaves it, and as krew does.
    std::os::unix::fs::symlink(BINARY, scene.path("kubectl-derig")).unwrap();
    let installed = Path::new(BINARY).parent().unwrap();
    for folder in [installed, &scene.path("")] {
        let plugin = |line: &str| scene.kubectl(&format!("PATH={} derig {line}", folder.display()));

        plugin("--help").exits(0).mentions(&[
            "Usage: kubectl derig ",
            "  kubectl derig plan namespace shop",
        ]);
        plugin("delete --unheard-of")
            .exits(2)
            .mentions(&["Usage: kubectl derig delete"]);
        plugin("why configmap notes")
            .exits(1)
            .mentions(&["kubectl derig fix configmap/notes"]);
    }
    scene
        .derig("why configmap notes")
        .exits(1)
        .mentions(&["derig fix configmap/notes"])
        .omits(&["kubectl derig"]);
}

#[test]
fn each_shell_has_a_script_and_the_man_pages_know_every_flag() {
    let scene = Scene::new();
    for shell in ["bash", "fish", "zsh"] {
        scene
            .derig(&format!("completions {shell}"))
            .exits(0)
            .mentions(&["DERIG_COMPLETE"]);
    }

    scene.derig("man pages").exits(0);

    assert!(
        fs::read_to_string(scene.path("pages/derig-delete.1"))
            .unwrap()
            .contains(r"\-\-with\-dependents")
    );
    scene
        .derig("man pages/derig.1")
        .exits(2)
        .mentions(&["pages/derig.1"]);
}

#[test]
fn a_closed_pipe_does_not_stop_a_deletion() {
    let scene = one_bucket();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);

    let mut command = Command::new(BINARY);
    command.args(
        scene
            .text("delete --yes --timeout 90s buckets.$group photos")
            .split(' '),
    );
    let status = command
        .env("KUBECONFIG", scene.path("admin.kubeconfig"))
        .stdin(Stdio::null())
        .stdout(writer)
        .status();

    assert!(status.unwrap().success());
    scene.assert_gone("Bucket photos");
    scene.assert_no_leak();
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for page in pages.chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{} links to {link}", page.display());
            let slug = |title: &str| {
                title
                    .to_lowercase()
                    .replace(['#', '`', '?', ','], "")
                    .trim()
                    .replace(' ', "-")
            };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(
                anchor.is_empty() || has_heading(),
                "{} links to {link}",
                page.display()
            );
        }
    }
}

#[test]
fn the_first_rules_that_a_reader_meets_are_valid() {
    let scene = Scene::new();
    for page in [
        include_str!("../../../../docs/getting-started.md"),
        include_str!("../../../../docs/ordering-rules.md"),
    ] {
        let example = page
            .split("```yaml\n")
            .nth(1)
            .and_then(|rest| rest.split("```").next())
            .unwrap();
        fs::write(scene.path("rules.yaml"), example).unwrap();

        scene
            .derig("plan namespace $ns --rules rules.yaml")
            .exits(0);
    }
}
