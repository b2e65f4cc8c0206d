"""Where W&B runs go. Checked before any work, without importing wandb."""

import logging
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from bench.errors import BenchError
from bench.report.view import choose

log = logging.getLogger(__name__)
MODES = ("off", "offline", "online")
DEFAULT_PROJECT = "mlgcn-bench"


@dataclass(frozen=True)
class Tracking:
    mode: str = "off"
    project: str = DEFAULT_PROJECT
    entity: str | None = None
    tags: tuple[str, ...] = ()

    @staticmethod
    def parse(
        mode: str = "off",
        project: str | None = None,
        entity: str | None = None,
        tags: str | Iterable[str] | None = None,
    ) -> "Tracking":
        """The `--wandb*` options, with W&B's own environment variables as their defaults."""
        mode = choose("--wandb mode", str(mode), MODES)
        if mode == "off":
            if project or entity or tags:
                log.warning("W&B is off. Add --wandb online or --wandb offline.")
            return Tracking()
        project = project or os.environ.get("WANDB_PROJECT") or DEFAULT_PROJECT
        entity = entity or os.environ.get("WANDB_ENTITY") or None
        for option, name in {"project": project, "entity": entity}.items():
            if name and not re.fullmatch(r"[^/\\#?%:]{1,128}", name):
                raise BenchError(
                    f"--wandb-{option} takes up to 128 characters and none of / \\ # ? % :, "
                    f"not {name!r}."
                )
        given = [tags] if isinstance(tags, str) else tags or [os.environ.get("WANDB_TAGS", "")]
        names = [name.strip() for text in given for name in text.split(",") if name.strip()]
        if long := [name for name in names if len(name) > 64]:
            raise BenchError(f"--wandb-tags takes up to 64 characters a tag, not {long[0]!r}.")
        return Tracking(mode, project, entity, tuple(dict.fromkeys(names)))

    def arguments(self) -> list[str]:
        """The options that send `wandb sync` to the same place."""
        given = {
            "--wandb-project": self.project != DEFAULT_PROJECT and self.project,
            "--wandb-entity": self.entity,
            "--wandb-tags": ",".join(self.tags),
        }
        return [text for option, value in given.items() if value for text in (option, value)]


def upload_ban() -> str | None:
    """The setting by which the environment keeps W&B off the network, if it does."""
    mode = os.environ.get("WANDB_MODE", "")
    return f"WANDB_MODE={mode}" if mode.lower() in ("offline", "dryrun", "disabled") else None
