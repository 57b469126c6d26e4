"""The thresholds that grade a harmonic series as benign, suspect or a fault."""

from dataclasses import dataclass
from enum import IntEnum

from faultshift.physics.attribution import Attribution
from faultshift.physics.bearings import DEFECTS


@dataclass(frozen=True)
class Thresholds:
    """The thresholds of a verdict with no model.

    Attributes:
        series_score: The least harmonic score of a series. Noise exceeds it, at any order and in
            any band, in under one segment of 100.
        single_peak_to_noise: The least peak-to-noise ratio of a fundamental that stands alone.
        overtone_score: The least score of harmonics 2 to 4 that shows impacts, however weak.
        ball_pass_impact_index: The impact index under which even such a series is benign, if it
            is at BPFO or BPFI.
        suspect_impact_index: The impact index from which a series that may be a defect rules out
            ``healthy``. About 90% of the healthy development recordings stay below it.
        fault_impact_index: The impact index from which a series is a fault, if it fits an outer
            race, matches the geometry closely, or is in an impulsive channel.
        strong_modulation: The impact index from which any defect's series is a fault; motors and
            gears give series with sidebands up to 0.26. Also the modulation index from which no
            series may stay unexplained.
        impulsiveness: From this a channel is impulsive. Noise has about 3.
        unexplained_impulsiveness: From this a channel is not healthy, whatever its series.
        ball_continuum_ratio: How far the envelope's continuum at twice BSF must exceed its
            flanks, for impacts at the cage frequency to be a ball defect.
        min_probability: The posterior probability that names a source or a speed.
        fault_probability: The posterior probability of any defect that a fault needs.
        match_probability: The one from which the geometry corroborates a weak fault.
        min_defect_probability: The posterior probability under which a defect is dismissed.
    """

    series_score: float = 8.7
    single_peak_to_noise: float = 28.0
    overtone_score: float = 7.0
    ball_pass_impact_index: float = 0.085
    suspect_impact_index: float = 0.135
    fault_impact_index: float = 0.195
    strong_modulation: float = 0.3
    impulsiveness: float = 10.0
    unexplained_impulsiveness: float = 20.0
    ball_continuum_ratio: float = 1.7
    min_probability: float = 0.8
    fault_probability: float = 0.7
    match_probability: float = 0.95
    min_defect_probability: float = 0.01


THRESHOLDS = Thresholds()


class Grade(IntEnum):
    """What a series means for the bearing. A suspect one rules out ``healthy``."""

    BENIGN = 0
    SUSPECT = 1
    FAULT = 2


@dataclass(frozen=True, kw_only=True)
class SeriesEvidence:
    """The strength of a series. Each index is a lower confidence bound, in its best band.

    Attributes:
        modulation_index: Of the first four harmonics.
        impact_index: The same with the fundamental weighted by a third.
        broadened_index: The modulation index of the fundamental if it is a broad peak, or else 0.
        overtone_score: The sum of the log peak-to-noise ratios of harmonics 2 to 4.
        impulsiveness: Of the channel's envelope.
    """

    modulation_index: float
    impact_index: float
    broadened_index: float
    overtone_score: float
    impulsiveness: float


def grade_series(
    evidence: SeriesEvidence,
    attribution: Attribution,
    has_geometry: bool,
) -> Grade:
    """Return what a significant series means for the bearing.

    Args:
        evidence: The series' strength.
        attribution: The probabilities of its sources.
        has_geometry: Whether the fault frequencies are known.
    """
    defect = attribution.name_defect(THRESHOLDS.min_probability)
    defect_probability = attribution.sum_probabilities(*DEFECTS)
    has_impacts = evidence.impact_index >= THRESHOLDS.fault_impact_index
    if attribution.sum_probabilities("shaft", "mains") >= THRESHOLDS.min_probability:
        is_suspect = has_impacts and defect_probability >= THRESHOLDS.min_defect_probability
        return Grade.SUSPECT if is_suspect else Grade.BENIGN
    is_corroborated = (
        defect == "outer_race"
        or evidence.impulsiveness >= THRESHOLDS.impulsiveness
        or (has_geometry and defect_probability >= THRESHOLDS.match_probability)
    )
    if defect_probability >= THRESHOLDS.fault_probability and (
        evidence.impact_index >= THRESHOLDS.strong_modulation
        or (has_impacts and is_corroborated)
        or (
            defect == "ball"
            and has_geometry
            and evidence.broadened_index >= THRESHOLDS.strong_modulation
        )
    ):
        return Grade.FAULT
    if has_impacts or evidence.modulation_index >= THRESHOLDS.strong_modulation:
        return Grade.SUSPECT
    if (
        evidence.impact_index >= THRESHOLDS.suspect_impact_index
        and defect_probability > 1 - THRESHOLDS.min_probability
    ):
        return Grade.SUSPECT
    # Healthy bearings show weak series at BPFO and BPFI, but not at 2×BSF.
    if has_geometry and evidence.impact_index < THRESHOLDS.ball_pass_impact_index:
        defect_probability = attribution.probabilities["ball"]
    has_overtones = evidence.overtone_score >= THRESHOLDS.overtone_score
    may_be_defect = defect_probability >= THRESHOLDS.min_defect_probability
    return Grade.SUSPECT if has_overtones and may_be_defect else Grade.BENIGN
