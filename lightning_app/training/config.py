"""A run's command line, parsed by LightningCLI."""

import json
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn

from jsonargparse import ArgumentParser, Namespace, set_parsing_settings
from lightning import LightningDataModule, LightningModule, Trainer, seed_everything
from lightning.pytorch.cli import ArgsType, LightningArgumentParser, LightningCLI, instantiate_class

from faultshift import conf
from faultshift.core.errors import FaultshiftError
from faultshift.models import catalog
from faultshift.models.anomaly import AnomalyDetection
from faultshift.models.closed_form import ClosedFormMethod
from faultshift.models.method import Method
from faultshift.training.config_file import FORMAT_HEADER, read_config_text

TRAINER_DEFAULTS = {
    "default_root_dir": "runs",
    "devices": 1,
    "max_epochs": 20,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "log_every_n_steps": 1,
    "deterministic": "warn",
}


class _Parser(LightningArgumentParser):
    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Raise one message, without the page of usage that would precede it."""
        raise FaultshiftError(f"{message.strip()}\n`{self.prog} --help` lists the options.")


class RunConfig(LightningCLI):
    """The parsed arguments, and the data module. The model and the Trainer are built on demand.

    Args:
        argv: The options, including at least one ``--config``.
        command: The command's name, for messages.

    Attributes:
        start_time: ``time.perf_counter()`` before parsing.
    """

    datamodule: Any

    def __init__(self, argv: Sequence[str], command: str = "fit") -> None:
        self.start_time = time.perf_counter()
        set_parsing_settings(omegaconf_absolute_to_relative_paths=True)
        list(catalog.iterate_classes(Method))  # once imported, `--model DANN` finds a class
        super().__init__(
            LightningModule,
            LightningDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=TRAINER_DEFAULTS,
            seed_everything_default=0,
            parser_class=_Parser,
            parser_kwargs={
                "parser_mode": "omegaconf+",
                "prog": f"faultshift {command}",
                "dump_header": [FORMAT_HEADER, f"lightning.pytorch=={version('lightning')}"],
            },
            load_from_checkpoint_support=False,
            args=list(argv),
            run=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        """Add the options beside Lightning's own, and link the seed and the schema."""
        parser.add_argument(
            "--init_from",
            type=str | None,
            help="Transfer from this model.ckpt or run directory. Given a config, that stage is "
            "trained first, on this run's data, unless a finished run of it can be reused.",
        )
        parser.add_argument(
            "--ckpt_path",
            type=str | None,
            help="The model to validate, test or predict with; for fit, the last.ckpt to resume.",
        )
        parser.add_argument("--name", type=str | None, help="Of the run's directory.")
        parser.add_argument("--figures", type=bool, default=True, help="Draw for TensorBoard.")
        parser.add_argument(
            "--acceptance", type=bool, default=True, help="Score on held-out source data."
        )
        parser.link_arguments("seed_everything", "data.init_args.seed")
        parser.link_arguments("data.schema", "model.init_args.schema", apply_on="instantiate")

    def parse_arguments(self, parser: LightningArgumentParser, args: ArgsType) -> None:
        """Parse ``args``. Config files are read here, since the parser would use the locale."""
        assert isinstance(args, list)
        argv: list[str] = []
        for argument in args:
            argv += argument.split("=", 1) if argument.startswith("--config=") else [argument]
        paths = []
        for index, argument in enumerate(argv[:-1]):
            if argument in ("--config", "-c"):
                paths.append(conf.find_config(argv[index + 1]))
                argv[index + 1] = read_config_text(paths[-1])
        if not paths and not any("help" in argument or argument == "-h" for argument in argv):
            parser.error("Name a config, such as --config conf/cwru_source.yaml.")
        self.config = parser.parse_args(argv)
        if not (self.config.get("model") and self.config.get("data")):
            parser.error(f"{paths[0]} is not a run's config: it needs `model` and `data`.")
        self.config.name = self.config.name or paths[0].stem

    def instantiate_classes(self) -> None:
        """Build the data module, which reads nothing until it is used."""
        self.datamodule = _instantiate_subclass(self.config.data, LightningDataModule)

    @property
    def root_directory(self) -> Path:
        """The parent of the run's directory."""
        return Path(self.config.trainer.default_root_dir)

    @cached_property
    def yaml_text(self) -> str:
        """The complete config, which repeats the run."""
        return self.parser.dump(self.config, skip_unset=False)

    def reset_seed(self) -> None:
        """Seed the global random generators again, as parsing did."""
        if self.config.seed_everything is not False:
            seed_everything(self.config.seed_everything, workers=True)

    def create_model(self) -> Method:
        """Build the method for the data's schema, with any ``optimizer`` and ``lr_scheduler``."""
        if not hasattr(type(self.datamodule), "schema") and "schema" not in vars(self.datamodule):
            raise FaultshiftError(
                f"{type(self.datamodule).__name__} needs an attribute `schema`, such as "
                "{'shape': [35, 35], 'tasks': {'health': ['normal', 'fault']}}."
            )
        spec = self.config.model.clone()
        spec["init_args.schema"] = self.datamodule.schema
        model = _instantiate_model(spec, Method)
        if backbone := self.config.model.get("init_args.backbone"):
            arguments = backbone.as_dict().get("init_args", {})
            # A nested class would have to be imported, which opening a model file never does.
            if "class_path" not in str(arguments):
                model.net.backbone_arguments = json.loads(json.dumps(arguments, default=str))
        optimizer, scheduler = self.config.get("optimizer"), self.config.get("lr_scheduler")
        if (optimizer or scheduler) and isinstance(model, ClosedFormMethod):
            raise FaultshiftError(
                f"{type(model).__name__} is fitted in closed form, so it takes no --optimizer or "
                "--lr_scheduler."
            )
        if optimizer:
            model.optimizer_factory = partial(instantiate_class, init=optimizer.as_dict())
        if scheduler:
            model.scheduler_factory = partial(instantiate_class, init=scheduler.as_dict())
        return model

    def create_anomaly_model(self) -> AnomalyDetection:
        """Build the healthy-only method, which needs no schema."""
        return _instantiate_model(self.config.model, AnomalyDetection)

    def create_trainer_settings(self) -> dict[str, Any]:
        """Return the Trainer's arguments, with its loggers and its list of callbacks built."""
        parser = self.parser_class()
        parser.add_lightning_class_args(Trainer, "trainer")
        settings = dict(parser.instantiate(Namespace(trainer=self.config.trainer)).trainer)
        callbacks = settings["callbacks"] or []
        return settings | {"callbacks": callbacks if isinstance(callbacks, list) else [callbacks]}


def _instantiate_model[T](spec: Namespace, base_class: type[T]) -> T:
    if not issubclass(resolve_name(spec.class_path), base_class):
        raise FaultshiftError(
            f"The model {spec.class_path} is not a subclass of {base_class.__name__}, which this "
            "data module needs. AnomalyDetection takes HealthyData, and a Method any other."
        )
    return _instantiate_subclass(spec, base_class)


def _instantiate_subclass(spec: Namespace, base_class: type) -> Any:
    """Build the subclass that ``spec`` describes, after any classes among its arguments."""
    options = spec.as_dict()
    if "class_path" not in str(options.get("init_args")) and not options.get("dict_kwargs"):
        return instantiate_class((), options)  # which saves building a parser
    parser = ArgumentParser(exit_on_error=False)
    parser.add_subclass_arguments(base_class, "instance", fail_untyped=False)
    try:
        return parser.instantiate(Namespace(instance=spec)).instance
    except ValueError as error:  # the parser wraps a constructor's error in a page of its own
        if isinstance(error.__cause__, FaultshiftError):
            raise error.__cause__ from None
        raise


def format_arguments(options: Mapping[str, Any]) -> list[str]:
    """Return ``{"data.window": 1024}`` as ``["--data.window=1024"]``."""
    return [
        f"--{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in options.items()
    ]
