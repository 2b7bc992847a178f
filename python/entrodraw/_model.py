"""What every trained model has: files, pickling, a report and a plot."""

from __future__ import annotations

import base64
import html
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from . import _core
from ._errors import Error, InvalidArgument

if TYPE_CHECKING:
    from typing_extensions import Self

Path: TypeAlias = str | os.PathLike[str]
PLOT_DRAW_COUNT = 100_000
MODEL_TYPES: dict[str, type[Model]] = {}


class Integral(float):
    """The integral of f, with its estimated `error`, and a `logarithm` that cannot overflow."""

    error: float
    logarithm: float

    @property
    def value(self) -> float:
        """The integral as a plain float."""
        return float(self)


def make_integral(result: _core.IntegralResult) -> Integral:
    """Convert a result of the library."""
    integral = Integral(result.value)
    integral.error = result.error
    integral.logarithm = result.logarithm
    return integral


@dataclass(frozen=True, repr=False)
class Plot:
    """An SVG document, which Jupyter displays."""

    svg: str

    def save(self, path: Path) -> None:
        """Write the document to a file."""
        _core.replace_file(path, self.svg.encode())

    def _repr_svg_(self) -> str:
        return self.svg


class Model:
    """A trained, immutable model."""

    _core_type: ClassVar[Any]
    _compiled: Any
    _title = ""
    # The arguments of `from_bytes` that the bytes cannot store. None if there are none.
    _external: dict[str, Any] | None = None
    # The compiled model calls these functions, and holds no reference to them.
    _functions: object = None

    def __init_subclass__(cls, kind: str = "") -> None:
        if kind:
            MODEL_TYPES[kind] = cls

    @classmethod
    def _wrap(cls, compiled: Any) -> Self:
        model = cls.__new__(cls)
        model._attach(compiled)
        return model

    def _attach(self, compiled: Any) -> None:
        self._compiled = compiled

    @classmethod
    def _restore(cls, data: bytes, **external: Any) -> Self:
        if external:
            raise InvalidArgument(f"a saved {cls.__name__} takes no {', '.join(external)}")
        return cls._wrap(cls._core_type.deserialize(data))

    def to_bytes(self) -> bytes:
        """Return what `save` writes."""
        data: bytes = self._compiled.serialize()
        return data

    def save(self, path: Path) -> None:
        """Write a model file, which C++, C, Fortran and the program also load."""
        _core.replace_file(path, self.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_pickle, (type(self), self.to_bytes(), self._external or {}, self._title)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<entrodraw.{type(self).__name__}{self._title and ' '}{self._title}>"


class Sampler(Model):
    """A model that draws."""

    def report(self) -> Any:
        """Return how the sampler was trained, and its measured errors, as attributes."""
        return self._compiled.report()

    def plot(self) -> Plot:
        """Plot the sampler."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        text = f"{self!r}\n{self.report()}"
        try:
            # As an image, so that the identifiers and styles of several plots stay separate.
            source = base64.b64encode(self.plot().svg.encode()).decode()
            image = f'<img alt="plot" src="data:image/svg+xml;base64,{source}">'
        except Error as error:
            text, image = f"{text}\nThere is no plot: {error}", ""
        return f"<div>{image}<pre>{html.escape(text)}</pre></div>"


def restore_pickle(kind: type[Model], data: bytes, external: dict[str, Any], title: str) -> Model:
    """Pickles refer to this function by name."""
    model = kind._restore(data, **external)
    model._title = title
    return model


def save(model: Model, path: Path) -> None:
    """Write a model file atomically."""
    model.save(path)


def from_bytes(data: bytes, f: Any = None, **external: Any) -> Any:
    """As `load`, from the result of `to_bytes`."""
    data = bytes(data)
    if f is not None:
        external["f"] = f
    return MODEL_TYPES[_core.get_model_kind(data)]._restore(data, **external)


def load(path: Path, f: Any = None, **external: Any) -> Any:
    """Load a model of any kind.

    A file cannot store a function. So pass f, as to the constructor, with any `cut` and `channels`
    for a `Multivariate`, or with `domain` and `parameters` for a family that keeps its functions.
    """
    return from_bytes(_core.read_model_file(path), f, **external)
