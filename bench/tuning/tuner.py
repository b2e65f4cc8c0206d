"""`tune`: plan the studies, search, and write the config."""

import logging
import shlex
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.execute.executors import open_pool
from bench.execute.resources import Resources
from bench.plan.request import Overrides, Request
from bench.report.names import shared_nodes_note
from bench.store.archive import refuse_archived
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
    overrides: Overrides = None,
    results: str | Path | None = None,
    data_dir: str | Path | None = None,
    **resources: Any,
) -> list[Study]:
    """Do what `python -m bench tune` does. Failed trials do not raise; see `Study.failed`."""
    require_optuna()
    budget = parse_budget({"trials": trials, "seeds": seeds, "objective": objective}, "--")
    request = Request.read(datasets, models, config, overrides, data_dir)
    inputs, where = request.inputs, Resources.parse(resources)
    with inputs.reading():
        search_space = load_space(space)
    # By default, the folder that `run` will use with the written config.
    folder = Path(results or Path("results") / (Path(output).stem if output else "tuned"))
    target = Path(output) if output else folder / "tuned.yaml"
    refuse_archived(folder)
    inputs.protect([target], "It is part of --config, --space or a model; choose another --output")
    check_output(target)

    with open_pool(where) as pool:
        with inputs.reading():
            studies = make_studies(request, search_space, budget, folder, prune)
        inputs.protect([target], "Choose another --output")
        if not studies:
            raise BenchError("Nothing to tune: every dataset is missing or was declined.")
        Search(studies, pool, where.pack_size).run()
    if any(study.best for study in studies):
        write_config(target, request.config, request.changes, studies)
        if varied := [study.base.experiment.dataset for study in studies if study.sees_test_nodes]:
            log.info("%s --set split.seed=0 fixes one split.", shared_nodes_note(varied))
        log.info("To test the choice: python -m bench run --config %s", shlex.quote(str(target)))
    return studies
