"""What a Python caller gives to `evaluate`, as the config files that it stands for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from harness.config.load import find_config, is_suite
from harness.config.yaml_file import YamlFile, read_yaml
from harness.core.errors import HarnessError
from harness.core.files import write_atomic
from harness.core.workspace import Workspace
from harness.formats.keys import key_bytes
from harness.formats.named_runs import numbered
from harness.formats.objects import key_from
from harness.judging.key_source import KeyFile, Recipe
from harness.systems.base import System
from harness.systems.external.live import LiveSystem

_SHARED = ("dataset", "qrels", "scope", "measures", "slices", "weight")


class Given:
    """Nothing is recorded if a part is in memory, or a file is run otherwise than it says."""

    def __init__(
        self, workspace: Workspace, scratch: Path, dataset: Any, qrels: Any, level: int | None
    ) -> None:
        self._workspace, self._scratch, self._level = workspace, scratch, level
        self._recorded = True
        dataset = fspath(dataset) if isinstance(dataset, PathLike) else dataset
        self.dataset_name = dataset if isinstance(dataset, str) and level is None else None
        """As `--dataset` would give it."""
        overrides = {"dataset": None if self.dataset_name else dataset, "qrels": qrels}
        self._overrides = {name: value for name, value in overrides.items() if value is not None}

    def files(self, configs: Any, systems: Any) -> list[YamlFile]:
        """`systems` are scored as the first config is, if there is one."""
        several = isinstance(configs, list | tuple | Iterator)
        files = [self._file(config) for config in (configs if several else [configs])]
        first = files[0] if files else self._file({})
        shared = {name: first.data[name] for name in _SHARED if name in first.data}
        for name, system in self._named(systems):
            files.append(replace(first, data={**shared, "system": system}, given_as=name))
        files = [replace(file, data=self._settings(file)) for file in files]
        if self._recorded:
            return files
        return [
            replace(f, workspace=replace(self._workspace, scratch=self._scratch)) for f in files
        ]

    def _file(self, config: Any) -> YamlFile:
        if isinstance(config, str | PathLike):
            self._recorded &= not (self._overrides or self._level)
            return read_yaml(find_config(fspath(config), self._workspace), self._workspace)
        if not isinstance(config, Mapping):
            raise HarnessError(
                f"a config is a path or a dict, not {type(config).__name__}; "
                "give a system of your own as systems={name: system}"
            )
        data = dict(config)
        name = data.pop("name", None) or _name_of(data.get("system"))
        return YamlFile(self._workspace.root / "config", self._workspace, data, {(): 0}, str(name))

    def _named(self, systems: Any) -> list[tuple[str, Any]]:
        if isinstance(systems, Mapping) and "type" not in systems:
            return [(str(name), system) for name, system in systems.items()]
        systems = systems if isinstance(systems, list | tuple) else [systems]
        return list(zip(numbered([_name_of(system) for system in systems]), systems, strict=True))

    def _settings(self, file: YamlFile) -> dict[str, Any]:
        data = file.data | self._overrides
        if is_suite(file) and "dataset" in self._overrides:
            data.pop("datasets", None)
        if isinstance(dataset := data.get("dataset"), Mapping) and "qrels" in dataset:
            data["dataset"] = {name: value for name, value in dataset.items() if name != "qrels"}
            data["qrels"] = dataset["qrels"]
        if self._level is not None:
            dataset = data.get("dataset", "films")
            named = dataset if isinstance(dataset, Mapping) else {"id": dataset}
            data["dataset"] = {**named, "relevance_level": self._level}
        return {name: self._plain(name, value, file.name) for name, value in data.items()}

    def _plain(self, setting: str, value: Any, name: str) -> Any:
        """As YAML would give it, but for live systems, and documents and queries in memory."""
        if value is None or isinstance(value, str | PathLike):
            return value and fspath(value) if isinstance(value, PathLike) else value
        if setting in ("documents", "queries"):
            self._recorded = False
            return list(value) if isinstance(value, Iterator) else value
        if setting == "qrels" and not (isinstance(value, Mapping) and _is_key_source(value)):
            return self._key_file(value)
        if isinstance(value, list | tuple):
            return [self._plain(setting, item, _name_of(item)) for item in value]
        if isinstance(value, Mapping):
            return (
                value
                if setting == "options"
                else {s: self._plain(s, v, name) for s, v in value.items()}
            )
        if setting not in ("system", "systems", "of"):
            return value
        self._recorded = False
        # Each object gets a version of its own: two lambdas have one name, and are not one system.
        system = (
            value
            if isinstance(value, System)
            else LiveSystem.of(value, name, version=str(id(value)))
        )
        return system if setting == "system" else {"name": name, "system": system}

    def _key_file(self, given: Any) -> str:
        """The same object gives the same file, so that every system is scored on one key."""
        self._recorded = False
        if not (path := self._scratch / str(id(given)) / "qrels").exists():
            write_atomic(path, key_bytes(key_from(given)))
        return str(path)


def _is_key_source(settings: Mapping[str, Any]) -> bool:
    return settings.keys() <= {*KeyFile.model_fields, *Recipe.model_fields}


def _name_of(system: Any) -> str:
    if isinstance(system, Mapping):
        return str(system.get("name") or system.get("type"))
    name = getattr(system, "__name__", type(system).__name__)
    return "suite" if system is None else name.strip("<>")
