"""Data-parallel training in several processes."""

from typing import NamedTuple

import torch
from torch import distributed, nn


class DistributedContext(NamedTuple):
    """This process's position among those that train one network together.

    Attributes:
        rank: The index of this process.
        world_size: The number of processes.
    """

    rank: int = 0
    world_size: int = 1

    def wrap_module(self, module: nn.Module) -> nn.Module:
        """Wrap `module` so that its gradients are averaged over all processes."""
        if self.world_size == 1:
            return module
        # A static graph allows unused parameters without a search for them at each step.
        return nn.parallel.DistributedDataParallel(module, static_graph=True)

    def broadcast_loss(self, loss: float, device: torch.device) -> float:
        """Return the `loss` of rank 0, so that rounding cannot make the processes diverge."""
        if self.world_size == 1:
            return loss
        buffer = torch.tensor(loss, dtype=torch.float64, device=device)
        distributed.broadcast(buffer, 0)
        return buffer.item()


def join_process_group(device: torch.device) -> DistributedContext:
    """Describe the default process group. Under torchrun, first initialize it for `device`."""
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    if not distributed.is_initialized():
        return DistributedContext()
    return DistributedContext(distributed.get_rank(), distributed.get_world_size())
