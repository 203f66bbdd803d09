//! The files in a scene's folder, where its programs run: manifests, charts and kubeconfigs.

use std::fs;
use std::mem::take;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::Value;

use super::shorthand::{self, Draft};
use super::{Scene, must};

pub const KUBECONFIG: &str = "admin.kubeconfig";

impl Scene {
    /// Where a file of the scene lies.
    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    /// Writes a file, and the folders above it.
    #[track_caller]
    pub fn write(&self, file: &str, text: &str) {
        let path = self.path(file);
        must(path.parent().map_or(Ok(()), fs::create_dir_all));
        must(fs::write(path, self.text(text)));
    }

    /// Leaves what was applied so far out of the next saved manifest.
    pub fn start_manifest(&self) {
        self.unsaved.lock().unwrap().clear();
    }

    /// Writes what was applied since the last manifest to a file, and gives those objects' names.
    #[track_caller]
    pub fn save_manifest(&self, file: &str) -> String {
        let drafts = take(&mut *self.unsaved.lock().unwrap());
        self.write_drafts(file, &drafts)
    }

    /// Writes a Helm chart to the folder `chart`, and gives its objects' names.
    #[track_caller]
    pub fn write_chart(&self, parts: &[&str]) -> String {
        let drafts: Vec<_> = parts
            .iter()
            .flat_map(|yaml| must(shorthand::expand(&self.admin.names, yaml)))
            .collect();
        self.charted
            .lock()
            .unwrap()
            .extend(drafts.iter().map(|draft| draft.name.clone()));
        self.write(
            "chart/Chart.yaml",
            "{apiVersion: v2, name: chart, version: 1.0.0}",
        );
        self.write_drafts("chart/templates/objects.yaml", &drafts)
    }

    /// Writes `USER.kubeconfig`, for a user with only the rights that the scene binds to that name.
    #[track_caller]
    pub fn write_kubeconfig_for(&self, user: &str) {
        let user = self.text(user);
        let kubeconfig = must(
            self.cluster
                .kubeconfig(&user, None, &self.admin.names.namespace),
        );
        self.write(&format!("{user}.kubeconfig"), &kubeconfig.to_string());
    }

    /// The PEM of another administrator's certificate, of X.509 version 1, and of its key.
    #[track_caller]
    pub fn version_1_certificate(&self, user: &str, expires: SystemTime) -> (String, String) {
        must(self.cluster.authority.version_1_admin(user, expires))
    }

    /// The administrator's kubeconfig, from which a test can make another.
    #[track_caller]
    pub fn kubeconfig(&self) -> Value {
        must(serde_json::from_slice(&must(fs::read(
            self.path(KUBECONFIG),
        ))))
    }

    #[track_caller]
    fn write_drafts(&self, file: &str, drafts: &[Draft]) -> String {
        let objects: Vec<_> = drafts.iter().map(|draft| &draft.object).collect();
        self.write(file, &must(serde_saphyr::to_string_multiple(&objects)));
        drafts
            .iter()
            .map(|draft| draft.name.to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }
}
