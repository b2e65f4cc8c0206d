"""`tune`: plan the studies, search, and write the config."""

import logging
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.execute.executors import open_pool
from bench.execute.resources import Resources
from bench.plan.config import load_config
from bench.plan.experiments import Graphs, choose_datasets, choose_models
from bench.plan.overrides import parse_overrides
from bench.report.names import shared_nodes_note
from bench.store.archive import refuse_archived
from bench.store.inputs import Inputs
from bench.tuning.output import write_config
from bench.tuning.ownership import check_output
from bench.tuning.sampler import require_optuna
from bench.tuning.search import Search
from bench.tuning.space import load_space, parse_budget
from bench.tuning.study import Study, make_studies

log = logging.getLogger(__name__)


def tune(
    datasets: Any = None,
    models: Any = None,
    *,
    trials: int | None = None,
    seeds: int | None = None,
    objective: str | None = None,
    prune: bool = False,
    space: str | Path = "default",
    output: str | Path | None = None,
    config: str | Path = "default",
    overrides: Mapping[str, Any] | Iterable[str] | None = None,
    results: str | Path | None = None,
    data_dir: str | Path | None = None,
    pack_size: int | None = None,
    **resources: Any,
) -> list[Study]:
    """Do what `python -m bench tune` does. Failed trials do not raise; see `Study.failed`."""
    require_optuna()
    budget = parse_budget({"trials": trials, "seeds": seeds, "objective": objective}, "--")
    inputs, changes = Inputs(), parse_overrides(overrides)
    with inputs.reading():
        base, search_space = load_config(config), load_space(space)
        chosen = choose_datasets(datasets, base), choose_models(models, base)
    # By default, the folder that `run` will use with the written config.
    folder = Path(results or Path("results") / (Path(output).stem if output else "tuned"))
    target = Path(output) if output else folder / "tuned.yaml"
    refuse_archived(folder)
    inputs.protect([target], "It is part of --config, --space or a model; choose another --output")
    check_output(target, folder)
    graphs = Graphs(Path(data_dir) if data_dir else None)

    with open_pool(Resources.parse(resources)) as pool:
        with inputs.reading():
            studies = make_studies(
                base, *chosen, changes, search_space, budget, graphs, folder, prune
            )
        inputs.protect([target], "Choose another --output")
        if not studies:
            raise BenchError("Nothing to tune: every dataset is missing or was declined.")
        Search(studies, pool, pack_size).run()
    if any(study.best for study in studies):
        write_config(target, base, changes, studies, folder)
        if varied := [study.base.experiment.dataset for study in studies if study.sees_test_nodes]:
            log.info("%s --set split.seed=0 fixes one split.", shared_nodes_note(varied))
        log.info("To test the choice: python -m bench run --config %s", shlex.quote(str(target)))
    return studies
