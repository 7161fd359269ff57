"""A LoRA adapter: two thin factors beside each linear map of the encoder's top layers."""

from collections.abc import Mapping

from torch import Tensor, nn

from cee_model.errors import InputError
from cee_model.text.encoder import Encoder

LORA_SCALE = 2


class Adapter(nn.ModuleList):
    """The encoder's top `layers` layers, or all if there are fewer. A new adapter changes nothing."""

    def __init__(self, encoder: Encoder, layers: int, rank: int) -> None:
        from peft import LoraConfig, inject_adapter_in_model

        super().__init__(list(encoder.network.encoder.layer)[-layers:])
        maps = [name for name, module in self.named_modules() if isinstance(module, nn.Linear)]
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=maps), self)
        for factor in self._factors().values():
            factor.data = factor.data.float()  # small steps vanish in bfloat16
        self.eval()

    def weights(self) -> dict[str, Tensor]:
        return {name: factor.detach().half().cpu() for name, factor in self._factors().items()}

    def merge(self, weights: Mapping[str, Tensor]) -> None:
        """Fold trained `weights` into the encoder, so that they cost no time."""
        from peft.tuners.lora import LoraLayer

        if _shapes(self._factors()) != _shapes(weights):
            raise InputError("the model's adapter does not fit its encoder")
        self.load_state_dict(weights, strict=False)
        for module in self.modules():
            if isinstance(module, LoraLayer):
                module.merge()

    def _factors(self) -> dict[str, nn.Parameter]:
        return {name: parameter for name, parameter in self.named_parameters() if "lora_" in name}


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, tuple[int, ...]]:
    return {name: tensor.shape for name, tensor in tensors.items()}
