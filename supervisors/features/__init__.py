"""What each feature adds to the tree. Every module here has one function, `plug_in`."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from actors.sweep import Job
from supervisors.supervisor import Child
from vettai.addresses import RailKind
from vettai.ledger.receipts import Classifier

Role = Literal["all", "api", "treasury"]


class Feature(NamedTuple):
    children: Sequence[Child] = ()
    jobs: Sequence[Job] = ()
    """For the sweep, which the role `api` does not run."""
    classifiers: Mapping[RailKind, Classifier] = {}
    """What decides whose the money is that arrives on a rail."""
