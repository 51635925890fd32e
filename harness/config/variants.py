"""A config's `variants`: other judges and scopes, which `harness audit` crosses into a grid."""

from pydantic import Field

from harness.core.spec import Spec
from harness.datasets.conditions import Condition
from harness.keys.judges.base import AnyJudge

MOST_VARIANTS = 20


class Variants(Spec):
    """Each by the name that labels its rows. Where none is listed, the config's own is used."""

    judges: dict[str, AnyJudge] = Field(default_factory=dict, max_length=MOST_VARIANTS)
    scopes: dict[str, Condition] = Field(default_factory=dict, max_length=MOST_VARIANTS)
    """An empty condition, `{}`, keeps every slot."""
