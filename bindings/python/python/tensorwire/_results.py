"""What `verify`, `diff`, `convert` and `audit` return. A verdict is true only if all is well."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """A tensor, a record or a file that did not simply pass. `partial` is no failure, and
    `non_finite` only when that was asked for."""

    status: Literal["damaged", "unchecked", "non_finite", "partial"]
    name: str | None
    error: str | None
    file: str | None
    offset: int | None
    record: int | None
    nan: int | None
    infinite: int | None
    first_nan: tuple[int, ...] | None


@dataclass(frozen=True)
class Verification:
    """`incomplete` means that nothing failed, but something could not be checked."""

    verdict: Literal["sound", "incomplete", "failed"]
    format: str | None
    tensors: int
    records: int
    stored_bytes: int
    with_checksum: int
    problems: tuple[Problem, ...]

    @property
    def ok(self) -> bool:
        return self.verdict == "sound"

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class Side:
    """One tensor of a pair."""

    name: str
    scope: str
    dtype: str
    shape: tuple[int, ...]
    human_name: str | None


@dataclass(frozen=True)
class Pair:
    """What became of one tensor. The fields are those of `diff --json`."""

    status: str
    a: Side | None
    b: Side | None
    paired_by: Literal["name", "content"] | None
    axes: tuple[int, ...] | None
    differing: int | None
    max_abs_error: float | None
    max_rel_error: float | None
    max_abs_index: tuple[int, ...] | None
    rel_l2_error: float | None
    cosine: float | None
    error: str | None


@dataclass(frozen=True, repr=False)
class Comparison:
    """`incomplete` means that something could not be compared: see each pair's `error`, this
    `error`, and `graph_detail`."""

    verdict: Literal["equal", "different", "incomplete"]
    tensors: tuple[Pair, ...]
    graph: Literal["same", "different", "not_compared"]
    graph_detail: str | None
    error: str | None

    @property
    def equal(self) -> bool:
        return self.verdict == "equal"

    @property
    def summary(self) -> Counter[str]:
        """How many tensors have each status."""
        return Counter(pair.status for pair in self.tensors)

    def __bool__(self) -> bool:
        return self.equal

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self.summary.items())
        return f"<Comparison {self.verdict}: {counts}>"


@dataclass(frozen=True)
class Conversion:
    """What was written. `notes` tell of each tensor that was renamed, widened or skipped."""

    tensors: int
    nbytes: int
    skipped: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    """Something that a model could do, or hides. The fields are those of `audit --json`."""

    kind: str
    op: str | None
    node: str | None
    scope: str
    detail: str
    paths: tuple[str, ...]
    file: str | None
    bytes: int | None
    ranges: tuple[range, ...]


@dataclass(frozen=True)
class AuditNote:
    """Weights that no node uses, or files that the model does not name or does not have."""

    kind: str
    count: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Audit:
    """It is not `ok` if there is a finding, or one of the `errors` hid a part of the model."""

    ok: bool
    format: str
    findings: tuple[Finding, ...]
    allowed: tuple[Finding, ...]
    counts: dict[str, int]
    notes: tuple[AuditNote, ...]
    errors: tuple[str, ...]
    ops: dict[str, int] = field(repr=False)

    def __bool__(self) -> bool:
        return self.ok
