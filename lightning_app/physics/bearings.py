"""Bearing geometry, fault frequencies, and the catalog."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from faultshift.core.errors import FaultshiftError

DEFECTS = ("inner_race", "outer_race", "ball")


class Bearing(ABC):
    """A rolling-element bearing whose inner ring turns. ``parse_bearing`` reads its ``str``."""

    @property
    @abstractmethod
    def orders(self) -> dict[str, float]:
        """The fault frequencies, in multiples of the shaft frequency.

        The keys are ``inner_race`` (BPFI), ``outer_race`` (BPFO), ``ball`` (2 × BSF, since a
        defect strikes both races in each spin) and ``cage`` (FTF).
        """


@dataclass(frozen=True)
class BearingGeometry(Bearing):
    """A bearing described by its dimensions.

    Attributes:
        balls: The number of rolling elements in one row.
        ball: Their diameter.
        pitch: The pitch diameter, in the same unit.
        angle: The contact angle in degrees.
    """

    balls: int
    ball: float
    pitch: float
    angle: float = 0.0

    def __post_init__(self) -> None:
        has_valid_sizes = 0 < self.pitch / 1000 <= self.ball < self.pitch
        if not (3 <= self.balls <= 500 and has_valid_sizes and 0 <= self.angle <= 90):
            raise FaultshiftError(
                f"No bearing has {self}: it needs 3 to 500 balls, a ball diameter from 0.001 of "
                "the pitch diameter to under it, and an angle from 0 to 90."
            )

    def __str__(self) -> str:
        return f"balls={self.balls},ball={self.ball:g},pitch={self.pitch:g},angle={self.angle:g}"

    @property
    def orders(self) -> dict[str, float]:
        """The fault frequencies of pure rolling, in multiples of the shaft frequency."""
        ratio = self.ball / self.pitch * math.cos(math.radians(self.angle))
        return {
            "inner_race": self.balls * (1 + ratio) / 2,
            "outer_race": self.balls * (1 - ratio) / 2,
            "ball": self.pitch / self.ball * (1 - ratio**2),
            "cage": (1 - ratio) / 2,
        }


@dataclass(frozen=True)
class DataSheetBearing(Bearing):
    """A bearing described by its data sheet's multiples of the shaft frequency.

    Attributes:
        bpfo: The ball pass frequency of the outer race.
        bpfi: That of the inner race.
        bsf: The ball spin frequency. A ball defect strikes at twice this.
        ftf: The fundamental train (cage) frequency.
    """

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    def __post_init__(self) -> None:
        if not (0.1 < self.ftf < 1 < self.bpfo <= self.bpfi < 500 and 0.5 < self.bsf < 500):
            raise FaultshiftError(
                f"No bearing has {self}. Give multiples of the shaft frequency, not Hz: ftf is "
                "from 0.1 to 1, bpfo from 1 to bpfi, and bsf over 0.5."
            )

    def __str__(self) -> str:
        return f"bpfo={self.bpfo:g},bpfi={self.bpfi:g},bsf={self.bsf:g},ftf={self.ftf:g}"

    @property
    def orders(self) -> dict[str, float]:
        """The stated fault frequencies, in multiples of the shaft frequency."""
        return {
            "inner_race": self.bpfi,
            "outer_race": self.bpfo,
            "ball": 2 * self.bsf,
            "cage": self.ftf,
        }


CATALOG = {
    # SKF 6205-2RS JEM, in inches: Case Western Reserve University Bearing Data Center.
    "6205": BearingGeometry(balls=9, ball=0.3126, pitch=1.537),
    # SKF 6203-2RS JEM, in inches: the same rig's fan end, whose published frequencies these give.
    "6203": BearingGeometry(balls=8, ball=0.2656, pitch=1.122),
    # LDK UER204, in millimeters: the XJTU-SY data set's bearing.
    "UER204": BearingGeometry(balls=8, ball=7.92, pitch=34.55),
    # ER16K, in millimeters: the University of Ottawa's variable-speed data set.
    "ER16K": BearingGeometry(balls=9, ball=7.94, pitch=38.52),
    # Rexnord ZA-2115, in inches, with 16 rollers in each row: the IMS run-to-failure data set.
    "ZA2115": BearingGeometry(balls=16, ball=0.331, pitch=2.815, angle=15.17),
}

_MAKER_PATTERN = "(?:SKF|FAG|NSK|NTN|LDK|REXNORD)?"
_SUFFIX_PATTERN = "(?:2?RS[1H]?|2Z|Z|C3|JEM){0,4}"
_FIELD_PATTERN = r"([a-z]+)\s*=\s*(-?\d*[.,]?\d+(?:e[-+]?\d+)?)"


def resolve_bearing(option: Bearing | str | int | None) -> Bearing | None:
    """Return the bearing that a user's ``option`` describes, or None if it is not set."""
    return parse_bearing(str(option)) if option else None


def parse_bearing(text: str) -> Bearing:
    """Return the bearing that ``text`` describes.

    Args:
        text: A name in ``CATALOG``, a geometry such as ``balls=8,ball=0.235,pitch=1.245``, or
            data-sheet orders such as ``bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398``.
    """
    designation = re.sub(r"[-/\s]|\.0$", "", text.upper())
    for name, bearing in CATALOG.items():
        if re.fullmatch(f"{_MAKER_PATTERN}{name}{_SUFFIX_PATTERN}", designation):
            return bearing
    pairs = re.findall(_FIELD_PATTERN, text.casefold())
    values = {name: float(value.replace(",", ".")) for name, value in pairs}
    if len(values) == text.count("="):  # or else a field is repeated, or is not a number
        if values.keys() == {"bpfo", "bpfi", "bsf", "ftf"}:
            return DataSheetBearing(**values)
        if values.keys() - {"angle"} == {"balls", "ball", "pitch"} and values["balls"].is_integer():
            return BearingGeometry(int(values.pop("balls")), **values)
    raise FaultshiftError(
        f"The bearing {text!r} is not in the catalog ({', '.join(CATALOG)}). Give its geometry, "
        "as in balls=8,ball=0.235,pitch=1.245,angle=0, or its data sheet's orders, as in "
        "bpfo=3.585,bpfi=5.415,bsf=2.357,ftf=0.398."
    )
