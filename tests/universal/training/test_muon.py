"""The float32 Muon optimizer, against torch's bfloat16 one."""

import pytest

lazy from bmmm.universal.training.muon import Muon

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("shape", [(20, 8), (8, 20)])
def test_steps_equal_those_of_torch(shape):
    generator = torch.Generator().manual_seed(0)
    initial = torch.randn(shape, generator=generator)
    actual, expected = (initial.clone().requires_grad_() for _ in range(2))
    optimizers = (
        Muon([actual], 0.01, 0.1),
        torch.optim.Muon([expected], 0.01, 0.1, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(5):
        actual.grad = torch.randn(shape, generator=generator)
        expected.grad = actual.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (actual - expected).norm() < 0.03 * (expected - initial).norm()
