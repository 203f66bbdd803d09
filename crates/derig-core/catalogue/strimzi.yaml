# The label does not say what kind it names, and other objects often share the Kafka's name.
apiVersion: derig.dev/v1alpha1
kind: DependencyRule
metadata:
  name: strimzi-topics
  annotations:
    derig.dev/reason: Strimzi's Topic Operator deletes a topic through the brokers of its Kafka.
    derig.dev/source: https://github.com/strimzi/strimzi-kafka-operator/blob/05d0c948c19ab48843b9ae42706442835547751a/documentation/modules/operators/con-deleting-managed-topics.adoc
spec:
  user: {group: kafka.strimzi.io, kind: KafkaTopic}
  needs: {group: kafka.strimzi.io, kind: Kafka, nameFrom: ".metadata.labels['strimzi.io/cluster']"}
