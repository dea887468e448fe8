"""AdamW in one pass over the weights."""

from typing import Any, Optional

import torch
from allennlp.training.optimizers import Optimizer, ParameterGroupsType, make_parameter_groups


@Optimizer.register("fused_adamw")
class FusedAdamW(Optimizer, torch.optim.AdamW):
    """The same settings and updates as `adamw`.

    `group_grad_norm` clips each parameter group's gradient on its own. The trainer's `grad_norm`
    would scale every group by what the largest needs.
    """

    def __init__(
        self,
        model_parameters: list[tuple[str, torch.nn.Parameter]],
        parameter_groups: Optional[ParameterGroupsType] = None,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        amsgrad: bool = False,
        group_grad_norm: Optional[float] = None,
    ) -> None:
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(groups, lr, betas, eps, weight_decay, amsgrad, fused=True)
        self._group_grad_norm = group_grad_norm

    def step(self, closure: Any = None) -> Any:
        if self._group_grad_norm is not None:
            for group in self.param_groups:
                gradients = [p.grad for p in group["params"] if p.grad is not None]
                norm = torch.nn.utils.get_total_norm(gradients)
                # In fp16, the scaler leaves it to a fused optimizer to divide by its scale.
                if (scale := getattr(self, "grad_scale", None)) is not None:
                    norm = norm / scale
                torch.nn.utils.clip_grads_with_norm_(group["params"], self._group_grad_norm, norm)
        return super().step(closure)
