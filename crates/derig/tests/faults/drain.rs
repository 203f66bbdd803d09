//! Generated namespaces, drained by a controller that meets faults and is killed now and then.

use crate::contents::Contents;
use crate::controller::Controller;
use crate::rule_support::Rules;
use crate::stage::{SECOND_STAGE, wait_long_until_gone};

/// The drain's webhook fails open, so a fault would let the namespace controller begin. This policy holds that off until
/// derig hands over, as a second replica would, so that any wrong order is the drain's own.
const SECOND_REPLICA: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: second-replica}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {derig.dev/drain: 'true'}}
    resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: [DELETE], scope: Namespaced}]
  matchConditions:
  - {name: sweep, expression: \"request.userInfo.username.endsWith(':kube-system:namespace-controller')\"}
  validations:
  - expression: has(namespaceObject.metadata.annotations) && 'derig.dev/drained' in namespaceObject.metadata.annotations
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: second-replica}
spec: {policyName: second-replica, validationActions: [Deny]}
";

#[test]
fn seeds() {
    SECOND_STAGE.base.write("policy.yaml", SECOND_REPLICA);
    SECOND_STAGE.base.kubectl("apply -f policy.yaml").exits(0);
    let _controller = Controller::of(&SECOND_STAGE);
    SECOND_STAGE.play("drain", &[0], |scene, seed| {
        scene.apply("Namespace $ns: {labels: {derig.dev/drain: 'true'}}");
        let contents = Contents::set_up(scene, seed);

        scene.remove("Namespace $ns");

        wait_long_until_gone(scene, "Namespace $ns");
        contents.judge(scene);
    });
}
