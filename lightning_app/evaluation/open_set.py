"""Metrics of detecting a class that the model was not trained on, in percent."""

from statistics import harmonic_mean

import numpy as np
from sklearn.metrics import roc_auc_score


def compute_open_set_metrics(novelty: np.ndarray, is_unseen: np.ndarray) -> dict[str, float]:
    """Return the AUROC of ``novelty``, and how often known and unseen windows are ``unknown``.

    Args:
        novelty: Each window's score, shape ``(n,)``. A score over 1 gives ``unknown``.
        is_unseen: Whether each window's class is absent from training. Both values must occur.
    """
    return {
        "auroc": 100 * float(roc_auc_score(is_unseen, np.nan_to_num(novelty))),
        "known_called_unknown": 100 * float((novelty[~is_unseen] > 1).mean()),
        "untaught_called_unknown": 100 * float((novelty[is_unseen] > 1).mean()),
    }


def compute_h_score(novelty: np.ndarray, is_unseen: np.ndarray, is_correct: np.ndarray) -> float:
    """Return the harmonic mean of the known classes' accuracy and the recall of ``unknown``.

    Args:
        novelty: Each window's score. A known window whose score is over 1 counts as an error.
        is_unseen: Whether each window's class is absent from training.
        is_correct: Whether each window's most probable class is its own.
    """
    is_flagged = novelty > 1
    accuracy, recall = (is_correct & ~is_flagged)[~is_unseen].mean(), is_flagged[is_unseen].mean()
    return 100 * harmonic_mean([float(accuracy), float(recall)])
