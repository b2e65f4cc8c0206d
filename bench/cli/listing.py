"""`list`."""

WIDTH = 22  # of the column of names


def list_names() -> None:
    """Name the datasets, the models with their settings, the metrics and the configs."""
    from bench.datamodules.catalog import GROUPS
    from bench.models.catalog import MODELS
    from bench.plan.config import shipped_configs
    from bench.report.names import METRICS

    print("Datasets")
    for group, members in GROUPS.items():
        print(f"  {group}: {', '.join(members)}")
    print("  also: synthetic, facebook:EGO, a PATH or MODULE:CALLABLE")
    print("\nModels")
    for name, spec in MODELS.items():
        print(f"  {name:<{WIDTH}} {spec.summary}")
        if settings := ", ".join(spec.settings.model_fields):
            print(f"  {'':<{WIDTH}}   model.*: {settings}")
    print("  also: MODULE:CALLABLE, ml-gcn+MODEL, partly-ml-gcn+MODEL, correct-and-smooth+MODEL")
    print(f"\nMetrics\n  {', '.join(METRICS)}")
    print("\nConfigs")
    for name, path in shipped_configs().items():
        first_line = path.read_text(encoding="utf-8").partition("\n")[0]
        print(f"  {name:<{WIDTH}} {first_line.removeprefix('# ')}")
