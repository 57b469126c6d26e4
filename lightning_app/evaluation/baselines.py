"""The scikit-learn baselines of studies and of the acceptance check."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler


def create_logistic_regression(seed: int, classes: list[str]) -> Pipeline:
    """Return L2-regularized logistic regression on standardized features."""
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, random_state=seed))


def create_random_forest(seed: int, classes: list[str]) -> RandomForestClassifier:
    """Return 100 trees, each fitted to 4000 windows drawn with equal probability for each class."""
    return RandomForestClassifier(100, class_weight="balanced", max_samples=4000, random_state=seed)
