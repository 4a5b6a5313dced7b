"""What all parts of the schema share."""

from collections.abc import Mapping
from typing import ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

#: Reads a working size of "native", as `init` takes it, as none.
NATIVE = BeforeValidator(lambda size: None if size == "native" else size)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    #: A subclass's own defaults for keys that it inherits, with their limits.
    defaults: ClassVar[Mapping[str, object]] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_own_defaults(cls, values: object) -> object:
        return {**cls.defaults, **values} if isinstance(values, Mapping) else values
