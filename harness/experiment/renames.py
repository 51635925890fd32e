"""A name is a label: find the records that a row, a config or a dataset had under another."""

from collections.abc import Collection
from functools import cached_property

from harness.core.frozen import frozen
from harness.core.workspace import Workspace
from harness.experiment.identity import Identity
from harness.experiment.plan import Experiment
from harness.experiment.records.git import former_names
from harness.experiment.records.record import Record
from harness.experiment.records.store import RecordStore


@frozen
class Renames:
    """Answers for the experiments of one command that have no records under their own name."""

    workspace: Workspace
    planned: Collection[RecordStore]

    def with_same_run(self, identity: Identity) -> RecordStore | None:
        """The store of this very retrieval under another name of its row or its dataset."""
        experiment = identity.experiment
        ids = identity.ids(identity.sources, *identity.data_digests)
        same = [
            store
            for store, last in self._others.items()
            if last.retrieval_id in ids
            and (self._was(experiment, store) or self._is_namesake(experiment, store))
        ]
        return max(same, key=lambda store: self._was(experiment, store), default=None)

    def predecessor(self, identity: Identity) -> RecordStore | None:
        """The store whose history this experiment goes on with, even if it was edited too."""
        experiment, path = identity.experiment, identity.experiment.config.path
        if identity.former and self._was(experiment, identity.former):
            return identity.former
        if path is None or path.stem != experiment.name or experiment.store.records():
            return None
        gone = [
            store
            for store in self._others
            if store.folder.parent == experiment.store.folder.parent and store.config_is_gone
        ]
        names = former_names(self.workspace, path) if gone else []
        renamed = (store for store in gone if store.config in names)
        return max(renamed, key=lambda store: self._others[store].number, default=None)

    @cached_property
    def _others(self) -> dict[RecordStore, Record]:
        stores = set(RecordStore.all_under(self.workspace.runs)).difference(self.planned)
        ordered = sorted(stores, key=lambda store: (store.folder, store.config or ""))
        return {store: last for store in ordered if (last := store.current())}

    def _was(self, experiment: Experiment, store: RecordStore) -> bool:
        """Whether the store's config is gone, or is this one and no longer declares the store."""
        same_dataset = self._others[store].origin.dataset == experiment.config.dataset_argument
        own = store.config and store.config == experiment.store.config
        return store.config_is_gone or bool(own and (same_dataset or experiment.in_suite))

    def _is_namesake(self, experiment: Experiment, store: RecordStore) -> bool:
        slug = store.dataset_folder.name
        named_alike = self._others[store].system == experiment.name
        return experiment.in_suite and named_alike and slug != experiment.config.dataset.slug
