"""Where the service stores, listens and logs."""

from typing import Literal

from pydantic import Field, SecretStr, field_validator

from vettai.config_fields import Count, Section


class DatabaseSettings(Section):
    url: SecretStr | None = None
    pool_size: int = Field(10, ge=2)


class HttpSettings(Section):
    listen: str = "127.0.0.1:8789"
    requests_per_second: Count = 5000

    @field_validator("listen")
    @classmethod
    def _host_and_port(cls, listen: str) -> str:
        host, _, port = listen.rpartition(":")
        if not (host and port.isdecimal() and int(port) < 65536):
            raise ValueError('a host and a port, such as "127.0.0.1:8789"')
        return listen

    @property
    def host_and_port(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
