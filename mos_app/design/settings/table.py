"""What all tables of study.toml share: their base class and the types of their values."""

from typing import Annotated

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
)

from mos_app.methods import Method

Text = Annotated[str, Field(min_length=1, max_length=20000)]
Location = Annotated[str, Field(min_length=1, max_length=4000, pattern=r"^[^\x00]*$")]
Count = Annotated[int, Field(ge=0, le=10000)]
Positive = Annotated[int, Field(ge=1, le=1_000_000)]


class Table(BaseModel):
    """A table of study.toml, in which an unknown setting is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def method_name(method: Method) -> str:
    """Return the name of a method, for a setting that holds only while the method stays."""
    return method.name
