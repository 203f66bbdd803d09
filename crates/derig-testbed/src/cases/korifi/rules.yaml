# For a platform with one broker, whose root namespace is cf. It takes every instance to be a managed one: where users
# provide their own too, label the managed ones and give `for` a selector.
apiVersion: derig.dev/v1alpha1
kind: CleanupRule
metadata: {name: korifi-instances}
spec:
  for: {group: korifi.cloudfoundry.org, kind: CFServiceInstance}
  lookups:
    plan: {group: korifi.cloudfoundry.org, kind: CFServicePlan, namespace: cf, nameFrom: .spec.planGuid}
    offering:
      of: plan
      group: korifi.cloudfoundry.org
      kind: CFServiceOffering
      nameFrom: ".metadata.labels['korifi.cloudfoundry.org/rel-service-offering-guid']"
  values:
    instance_id: {path: .metadata.name}
    service_id: {of: offering, path: .spec.brokerCatalog.id}
    plan_id: {of: plan, path: .spec.brokerCatalog.id}
  serviceBroker:
    url: https://broker.example.com
    secret: {namespace: cf, name: broker-login}
  deadline: 15m
