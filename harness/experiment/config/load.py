"""Find a config file, and load it with the configs that it includes."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from harness.core.errors import HarnessError, display_path, nearest
from harness.core.spec import Context, config_error
from harness.core.workspace import Workspace
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.config.model import Config, ConfigFile
from harness.experiment.config.yaml_file import Location, YamlFile, read_yaml
from harness.systems.base import Input, System

MAX_INCLUDES = 200
MAX_INCLUDE_DEPTH = 20


def find_config(name: str | Path, workspace: Workspace, folder: Path | None = None) -> Path:
    """A path, or a bare name in `configs/`, with or without its suffix."""
    folders = [*filter(None, [folder]), workspace.root, workspace.root / "configs"]
    for place in (f / f"{name}{suffix}" for f in folders for suffix in ("", ".yaml", ".yml")):
        if place.is_file():
            return place.resolve() if ".." in place.parts else place
    known = [file.name for f in folders for file in f.glob("*.y*ml")]
    hint = nearest(Path(name).name, known) if known else "`harness init` writes the shipped ones"
    raise HarnessError(f"no config '{name}'; {hint}")


def load_config(name: str | Path, workspace: Workspace) -> Config:
    file = read_yaml(find_config(name, workspace), workspace)
    if is_suite(file):
        raise file.error(["systems"], "this is a suite, and one system's config is needed here")
    return config_from(file)


def is_suite(file: YamlFile) -> bool:
    return "systems" in file.data and "system" not in file.data


def config_from(file: YamlFile, dataset: str | None = None) -> Config:
    spec = dataset_named(dataset, file.workspace) if dataset else own_dataset(file)
    config = Includes(spec, file.workspace).config(file, file.data)
    return replace(config, dataset_argument=dataset) if dataset and spec.id is None else config


def dataset_named(name: str, workspace: Workspace) -> DatasetSpec:
    try:
        return DatasetSpec.model_validate(name, context=Context(workspace.root, workspace))
    except ValidationError as invalid:
        raise HarnessError(invalid.errors()[0]["msg"]) from None


def own_dataset(file: YamlFile) -> DatasetSpec:
    return dataset_at(file, file.data.get("dataset", default_dataset(file.data)), ["dataset"])


def dataset_at(file: YamlFile, value: Any, at: Location) -> DatasetSpec:
    context = Context(file.path.parent, file.workspace)
    return cast(DatasetSpec, file.check(DatasetSpec, value, context, at))


def default_dataset(data: dict[str, Any]) -> Any:
    """Films, unless a run file and a key file leave no use for any collection."""
    system = data.get("system")
    run_file = isinstance(system, dict) and system.get("type") == "run"
    return {} if run_file and data.get("qrels", "dataset") != "dataset" else "films"


class Includes:
    """Loads the configs that one file includes, each for that file's dataset."""

    def __init__(self, dataset: DatasetSpec, workspace: Workspace) -> None:
        self._dataset, self._workspace = dataset, workspace
        self._open: list[Path] = []
        self._loaded = 0

    def context(self, file: YamlFile) -> Context:
        folder = file.path.parent
        return Context(
            folder, self._workspace, self._dataset.slug, lambda name: self._include(name, folder)
        )

    def config(self, file: YamlFile, data: dict[str, Any]) -> Config:
        dataset = self._dataset
        for key in data.keys() & System.model_fields.keys():
            raise file.error([key], f"'{key}' belongs under `system:`")
        spec = file.check(ConfigFile, {**data, "dataset": dataset}, self.context(file))
        as_written = dataset == _own(file)
        published = tuple(
            figure
            for figure in spec.published
            if (figure.dataset == dataset.id if figure.dataset else as_written)
        )
        return replace(
            Config(file.workspace, file.name, file.origin, **dict(spec)),
            published=published,
            dataset_argument=None if as_written else dataset.id,
        )

    def _include(self, name: str, folder: Path) -> Input:
        try:
            path = find_config(
                name.replace("{dataset}", self._dataset.slug), self._workspace, folder
            )
        except HarnessError as error:
            raise config_error(str(error)) from None
        if path in self._open:
            circle = [*self._open[self._open.index(path) :], path]
            raise config_error(
                f"configs include each other: {' → '.join(map(display_path, circle))}"
            )
        self._loaded += 1
        if self._loaded > MAX_INCLUDES or len(self._open) >= MAX_INCLUDE_DEPTH:
            raise config_error(f"more than {MAX_INCLUDES} includes, or {MAX_INCLUDE_DEPTH} deep")
        file = read_yaml(path, self._workspace)
        if is_suite(file):
            raise config_error(f"{display_path(path)} is a suite, which cannot be included")
        # An input is scored on the including config's key, so a recipe of its own is not built.
        qrels = file.data.get("qrels")
        recipe = isinstance(qrels, dict) and bool(qrels.keys() & {"pool", "sample"})
        data = {key: value for key, value in file.data.items() if not recipe or key != "qrels"}
        self._open.append(path)
        try:
            config = self.config(file, data)
        finally:
            self._open.pop()
        standalone = not recipe and (self._by_id() or self._dataset == _own(file))
        return Input(name=config.name, system=config.system, config=config if standalone else None)

    def _by_id(self) -> bool:
        """Whether `--dataset` could name this dataset."""
        name = self._dataset.id
        return name is not None and self._dataset == dataset_named(name, self._workspace)


def _own(file: YamlFile) -> DatasetSpec | None:
    """The file's own dataset, which need not be at hand when another takes its place."""
    try:
        return own_dataset(file)
    except HarnessError:
        return None
