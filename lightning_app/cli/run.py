"""``fit``, ``validate``, ``test``, ``predict`` and ``prepare``, with LightningCLI's options."""

import argparse
from pathlib import Path

from faultshift.core.errors import FaultshiftError
from faultshift.core.memory import exempt_from_collection

RUN_COMMANDS = {
    "fit": "train one model, and score it",
    "validate": "score a model on the validation windows",
    "test": "score a model on the test windows",
    "predict": "write a model's predictions for the target's test windows",
    "prepare": "fill the feature cache; with --out DIR, also write source.h5 and target.h5",
}


def execute_run_command(command: str, argv: list[str]) -> None:
    """Run ``command``, one of ``RUN_COMMANDS``, with the options ``argv``."""
    with exempt_from_collection():
        # These modules register their classes' short names, as in `--data.help VibrationData`.
        from faultshift.datamodules import healthy, precomputed, process, vibration  # noqa: F401
        from faultshift.training.config import RunConfig
        from faultshift.training.console import print_summary, suppress_lightning_warnings
        from faultshift.training.evaluate import evaluate_model
        from faultshift.training.fit import fit_model

    suppress_lightning_warnings()
    match command:
        case "fit":
            print_summary(fit_model(RunConfig(argv, command)))
        case "validate" | "test" | "predict":
            print_summary(evaluate_model(RunConfig(argv, command), command))
        case _:
            _prepare_features(argv)


def _prepare_features(argv: list[str]) -> None:
    from faultshift.core.directories import get_cache_directory
    from faultshift.datamodules.transfer import TransferData
    from faultshift.training.config import RunConfig
    from faultshift.training.prepare import write_feature_files

    parser = argparse.ArgumentParser(prog="faultshift prepare", add_help=False, allow_abbrev=False)
    parser.add_argument("--out", type=Path)
    options, argv = parser.parse_known_args(argv)
    data = RunConfig(argv, "prepare").datamodule
    if not isinstance(data, TransferData):
        raise FaultshiftError(f"{type(data).__name__} is not a TransferData, so it has no cache.")
    if options.out:
        print(
            f"The features are in {' and '.join(map(str, write_feature_files(data, options.out)))}"
        )
    else:
        data.setup()
        window_count = sum(len(domain.windows) for domain in data.domains.values())
        print(f"The features of {window_count} windows are in {get_cache_directory()}")
