"""A GCN with a loss of its own: `--models examples/extra_loss.py:CalmGCN`."""

from bench.datamodules import NodeBatch
from bench.models import GCN, Output, Term
from bench.models.settings import GCNSettings


class CalmSettings(GCNSettings):
    calm: float = 0.01


class CalmGCN(GCN):
    """Penalises large logits."""

    Settings = CalmSettings

    def extra_losses(self, output: Output, batch: NodeBatch) -> dict[str, Term]:
        size = output.logits.square().mean(dim=(1, 2))  # one value for each seed
        return {"calm": Term(size, weight=self.settings.calm)}
