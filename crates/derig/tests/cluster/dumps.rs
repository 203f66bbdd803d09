//! Planning from files in place of a cluster.

use derig_testbed::Scene;

use crate::support::{Derig, one_bucket};

/// Shows that the cluster was not consulted.
const OFFLINE: &str = "KUBECONFIG=absent.kubeconfig";

/// The plan without its first line, which says where it came from.
fn plan(scene: &Scene, line: &str, exit: i32) -> String {
    let text = scene.derig(line).exits(exit).stdout;
    text.split_once('\n').expect("a plan has several lines").1.to_owned()
}

#[test]
fn a_dump_holds_no_secret_data_not_even_in_the_last_applied_configuration() {
    let scene = one_bucket();
    scene.write("login.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: swordfish}}");
    scene.kubectl("apply -f login.yaml --validate=false").exits(0);
    assert!(scene.get("Secret login")["metadata"]["annotations"].to_string().contains("swordfish"));

    let swordfish_in_base64 = "c3dvcmRmaXNo";
    for target in ["namespace $ns", "-f login.yaml"] {
        scene.derig(&format!("dump {target}")).exits(0).mentions(&["login"]).omits(&["swordfish", swordfish_in_base64]);
    }
}

#[test]
fn a_dump_gives_the_plan_that_the_cluster_gave() {
    let scene = one_bucket();
    scene.apply(
        "
        Secret cloud-login: {}
        Bucket videos: {spec: {secretRef: {name: cloud-login}, bucketRef: {name: photos}}}
        Deployment gallery: {}
        ",
    );
    scene.write("dump.yaml", &scene.derig("dump namespace $ns").exits(0).stdout);

    let from_dump = plan(&scene, &format!("{OFFLINE} plan namespace $ns --from dump.yaml"), 0);

    assert_eq!(from_dump, plan(&scene, "plan namespace $ns", 0));
    assert!(from_dump.contains("videos"));
}

#[test]
fn a_dump_holds_the_outside_objects_that_a_refusal_rests_on() {
    let scene = one_bucket();
    scene.apply("{Namespace $ns-tenant: {}, Bucket $ns-tenant/invoices: {}}");
    scene.write("dump.yaml", &scene.derig("dump namespace $ns").exits(0).stdout);

    scene.derig(&format!("{OFFLINE} plan namespace $ns --from dump.yaml")).exits(3).mentions(&["strands", "invoices"]);
}

#[test]
fn a_folder_of_kubectl_output_serves_as_a_dump() {
    let scene = one_bucket();
    let contents = scene.kubectl("get buckets.$group,deploy,rs,pods,sa -o yaml --show-managed-fields");
    let around = scene.kubectl(
        "get ns/$ns crd/buckets.$group clusterrole/$ns-bucket-operator clusterrolebinding/$ns-bucket-operator -o json",
    );
    scene.write("saved/contents.yaml", &contents.exits(0).stdout);
    scene.write("saved/around.json", &around.exits(0).stdout);

    let planned = scene.derig(&format!("{OFFLINE} plan namespace $ns --from saved"));

    planned.exits(0).mentions(&["photos", "$group/cleanup", "bucket-operator"]);
}
