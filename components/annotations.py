"""TFX's function-component annotations, so that mypy sees the values a function is handed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Annotated, Any, TypeAlias, TypeVar

    _Value = TypeVar("_Value")
    InputArtifact: TypeAlias = Annotated[_Value, "input"]
    OutputArtifact: TypeAlias = Annotated[_Value, "output"]
    Parameter: TypeAlias = Annotated[_Value, "parameter"]

    def component(function: Callable[..., None]) -> Callable[..., Any]: ...

else:
    from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact, Parameter
    from tfx.dsl.component.experimental.decorators import component

__all__ = ["InputArtifact", "OutputArtifact", "Parameter", "component"]
