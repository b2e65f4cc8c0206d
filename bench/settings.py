"""The base of every settings object."""

import textwrap
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from bench.errors import BenchError, unknown_name


class Settings(BaseModel):
    """Frozen, validated settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _read_words(cls, value: Any, info: ValidationInfo) -> Any:
        annotation = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and not {bool, Any} & {annotation, *get_args(annotation)}:
            raise ValueError("true and false are not valid here")
        optional = type(None) in get_args(annotation)
        return None if optional and isinstance(value, str) and value.lower() == "none" else value

    @classmethod
    def parse(cls, values: dict[str, Any], section: str) -> Self:
        """Validate `values`, reporting faults by their dotted key under `section`."""
        for key in values:
            if key not in cls.model_fields:
                valid = (f"{section}.{name}" for name in cls.model_fields)
                raise unknown_name("setting", f"{section}.{key}", valid)
        try:
            return cls(**values)
        except ValidationError as error:
            fault = error.errors()[0]
            reason = fault["msg"].removeprefix("Value error, ")
            if not fault["loc"]:
                raise BenchError(f"Bad {section} settings: {reason}.") from None
            key = f"{section}.{fault['loc'][0]}"
            if fault["type"] == "missing":
                raise BenchError(
                    f"{key} has no default. Add --set {key}=VALUE. To search it instead, give it "
                    "values in the search_space of the model, or in the `search` of a config."
                ) from None
            shown = textwrap.shorten(repr(fault["input"]), 200, placeholder="…")
            raise BenchError(f"Bad setting {key}={shown}: {reason}.") from None

    def changed(self) -> dict[str, Any]:
        """The values that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)
