"""What all parts of the schema share."""

from pydantic import BaseModel, BeforeValidator, ConfigDict

#: Reads a working size of "native", as `init` takes it, as none.
NATIVE = BeforeValidator(lambda size: None if size == "native" else size)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
