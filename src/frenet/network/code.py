"""A researcher's own classes, named by import path."""

import json
import pkgutil
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from frenet.errors import FrenetError


@dataclass(frozen=True)
class Code:
    path: str
    """As `package.module:Name`."""
    arguments: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (
            not isinstance(self.path, str)
            or not self.path.replace(":", ".", 1).replace(".", "_").isidentifier()
        ):
            raise FrenetError(f"an import path looks like my_parts:MyClass, not {str(self.path)[:60]!r}")
        try:
            json.dumps({**self.arguments})  # as checkpoints and weights store them
        except TypeError:
            raise FrenetError(
                f"the arguments of {self.path} must be numbers, text, lists or tables"
            ) from None

    def __str__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in sorted(self.arguments.items()))
        return f"{self.path}({given})" if given else self.path

    @property
    def home(self) -> str:
        """The Python module that holds it."""
        return self.path.partition(":")[0] if ":" in self.path else self.path.rpartition(".")[0]

    def resolve(self) -> Any:
        try:
            return pkgutil.resolve_name(self.path)
        except (ImportError, AttributeError, ValueError) as error:
            raise FrenetError(f"cannot import {self.path}: {error}; is its folder on PYTHONPATH?") from None

    def module_class(self) -> type[nn.Module]:
        """Checked before any call, so that a file cannot run just any function."""
        kind = self.resolve()
        if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
            raise FrenetError(f"{self.path} is not a subclass of torch.nn.Module")
        return kind

    def build(self, *first: Any, **further: Any) -> nn.Module:
        kind = self.module_class()
        try:
            return kind(*first, **further, **self.arguments)
        except TypeError as error:
            raise FrenetError(f"the arguments do not suit {self.path}: {error}") from None
