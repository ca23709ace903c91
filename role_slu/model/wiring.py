"""Connects layers by name, and keeps track of what each column of a tensor means."""

from collections.abc import Hashable, Iterable
from typing import Any

from keras import KerasTensor
from keras.layers import Concatenate, Dense, Dropout, Layer

Names = list[Hashable]


class Wiring:
    """A layer is made only if `layers` has none of that name, so one graph can share another's.

    Attributes:
        axes: For each layer that reads or writes labels or roles, what its input and its output
            columns mean. By these, weights go from one model to another with other labels.
    """

    def __init__(self, layers: Iterable[Layer] = ()) -> None:
        self.layers = {layer.name: layer for layer in layers}
        self.axes: dict[str, tuple[Names, Names]] = {}
        self._columns: dict[int, tuple[KerasTensor, Names]] = {}  # a held tensor keeps its id

    def layer(self, layer_class: type[Layer], name: str, *arguments: Any) -> Layer:
        if name not in self.layers:
            self.layers[name] = layer_class(*arguments, name=name)
        return self.layers[name]

    def columns(self, tensor: KerasTensor) -> Names:
        return self._columns[id(tensor)][1]

    def named(self, tensor: KerasTensor, names: Names | str) -> KerasTensor:
        """With one name, the columns are plain units, which match only as many of that name."""
        if isinstance(names, str):
            names = [(names, tensor.shape[-1], unit) for unit in range(tensor.shape[-1])]
        self._columns[id(tensor)] = tensor, names
        return tensor

    def through(self, layer: Layer, values: KerasTensor, *others: Any) -> KerasTensor:
        """Calls a layer whose output columns mean what those of `values` do."""
        return self.named(layer(values, *others), self.columns(values))

    def join(self, name: str, parts: list[KerasTensor]) -> KerasTensor:
        if len(parts) == 1:
            return parts[0]
        names = [column for part in parts for column in self.columns(part)]
        return self.named(self.layer(Concatenate, name)(parts), names)

    def dense(
        self, name: str, values: KerasTensor, outputs: Names | int, activation: str | None = None
    ) -> KerasTensor:
        units = outputs if isinstance(outputs, int) else len(outputs)
        result = self.layer(Dense, name, units, activation)(values)
        self.named(result, name if isinstance(outputs, int) else outputs)
        self.axes[name] = self.columns(values), self.columns(result)
        return result

    def dropout(self, name: str, values: KerasTensor, rate: float) -> KerasTensor:
        return (
            self.through(self.layer(Dropout, f"{name}_dropout", rate), values) if rate else values
        )
