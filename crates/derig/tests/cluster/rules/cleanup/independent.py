"""A broker on PyPI's openbrokerapi. It writes its address to `url`, and what it deletes to `removed`."""

from pathlib import Path
from typing import Any

from flask import Flask
from openbrokerapi import api, errors
from openbrokerapi import service_broker as osb
from openbrokerapi.auth import BrokerCredentials
from openbrokerapi.catalog import ServicePlan
from openbrokerapi.log_util import basic_config
from werkzeug.serving import make_server

OPERATION = "op 1&2"
ASYNCHRONOUS = {"slow", "batch"}


class Broker(osb.ServiceBroker):
    def __init__(self) -> None:
        self.existing: set[str] = {"cache", "slow", "web", "batch"}
        self.polled: set[str] = set()

    def catalog(self) -> osb.Service:
        return osb.Service("redis", "redis", "A cache", True, [ServicePlan("small", "small", "A small one")])

    def deprovision(
        self, instance_id: str, details: osb.DeprovisionDetails, async_allowed: bool, **_: Any
    ) -> osb.DeprovisionServiceSpec:
        if instance_id not in self.existing:
            raise errors.ErrInstanceDoesNotExist()
        return osb.DeprovisionServiceSpec(self.begin(instance_id, async_allowed), OPERATION)

    def unbind(
        self, instance_id: str, binding_id: str, details: osb.UnbindDetails, async_allowed: bool, **_: Any
    ) -> osb.UnbindSpec:
        assert instance_id in self.existing, "a binding goes before its instance"
        return osb.UnbindSpec(self.begin(binding_id, async_allowed), OPERATION)

    def last_operation(self, instance_id: str, operation_data: str | None, *_: Any, **__: Any) -> osb.LastOperation:
        return self.poll(instance_id, operation_data)

    def last_binding_operation(
        self, instance_id: str, binding_id: str, operation_data: str | None, *_: Any, **__: Any
    ) -> osb.LastOperation:
        return self.poll(binding_id, operation_data)

    def begin(self, name: str, async_allowed: bool) -> bool:
        """Whether the deletion goes on after the reply."""
        if name not in ASYNCHRONOUS:
            self.remove(name)
        elif not async_allowed:
            raise errors.ErrAsyncRequired()
        return name in ASYNCHRONOUS

    def poll(self, name: str, operation: str | None) -> osb.LastOperation:
        assert operation == OPERATION
        if name not in self.polled:
            self.polled.add(name)
            return osb.LastOperation(osb.OperationState.IN_PROGRESS, "Deleting")
        self.remove(name)
        return osb.LastOperation(osb.OperationState.SUCCEEDED, "Deleted")

    def remove(self, name: str) -> None:
        self.existing.remove(name)
        with Path("removed").open("a") as removed:
            print(name, file=removed)


app = Flask(__name__)
app.register_blueprint(api.get_blueprint(Broker(), BrokerCredentials("admin", "open-sesame"), basic_config()))
server = make_server("127.0.0.1", 0, app)
Path("url").write_text(f"http://127.0.0.1:{server.server_port}/")
server.serve_forever()
