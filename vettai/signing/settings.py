"""Where a wallet's key is. The config never holds the key itself."""

import os
from typing import NamedTuple

from pydantic import field_validator

from vettai.config_fields import FilePath, Section
from vettai.signing import Curve


class KeySettings(Section):
    """Each field but `password_env` is a source from which a key can come."""

    key_env: str | None = None
    key_file: FilePath | None = None
    keystore: FilePath | None = None
    password_env: str | None = None

    @field_validator("key_env", "password_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        # The length limit keeps out a key that was pasted in place of its variable's name.
        if not (name.isascii() and name.isidentifier() and len(name) < 64):
            raise ValueError("the name of an environment variable")
        return name

    @property
    def key_sources(self) -> list[str]:
        """The sources that are set. A valid config sets exactly one."""
        return [source for source in KEY_SOURCES if getattr(self, source)]

    def key_is_visible(self) -> bool:
        """Whether this process has the file or the variable that the key needs. It reads neither."""
        if path := self.key_file or self.keystore:
            return os.access(path, os.R_OK)
        return self.key_env is None or bool(os.environ.get(self.key_env))


KEY_SOURCES = [name for name in KeySettings.model_fields if name != "password_env"]


class KeyRequest(NamedTuple):
    """What is needed to open a key."""

    section: str
    """The config section to name in a refusal, such as `wallets.hot`."""
    settings: KeySettings
    curve: Curve
    development: bool
    """The chain is a local one, on which a publicly known key may be used."""

    @property
    def source_key(self) -> str:
        """The config key that says where the key is."""
        return f"{self.section}.{self.settings.key_sources[0]}"
