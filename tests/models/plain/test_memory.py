import torch

from bench.models.plain.rehearsal import PeakBytes


def test_the_peak_counts_what_is_held_at_once_and_no_view():
    given = torch.ones(1000, 50)
    with PeakBytes() as memory:
        for _ in range(3):
            given.t().sin().cos()
    assert (memory.peak, memory.held) == (2 * given.nbytes, 0)
