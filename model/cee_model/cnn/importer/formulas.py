"""Functions of one value, in the form that a layer can apply."""

from dataclasses import dataclass, replace

from torch import Tensor

from cee_model.cnn.floating import Clip, Curve


@dataclass(frozen=True)
class Formula:
    """activation(x · gain + bias)"""

    gain: float = 1
    bias: float = 0
    activation: Clip | Curve | None = None

    def __call__(self, x: Tensor) -> Tensor:
        y = x * self.gain + self.bias
        return self.activation(y) if self.activation else y

    def then(self, later: "Formula") -> "Formula":
        """Stays clear of a Curve where it can, since a table is not exact."""
        first, joined = self.activation, Formula(self.gain * later.gain, self.bias * later.gain + later.bias)
        if first is None:
            return replace(joined, activation=later.activation)
        if isinstance(first, Clip) and later.gain > 0 and not isinstance(later.activation, Curve):
            bounds = [bound * later.gain + later.bias for bound in (first.low, first.high)]
            if later.activation:
                bounds = [min(max(bound, later.activation.low), later.activation.high) for bound in bounds]
            return replace(joined, activation=Clip(*bounds))
        return self if later == UNCHANGED else replace(self, activation=Curve(lambda x: later(first(x))))


UNCHANGED = Formula()
