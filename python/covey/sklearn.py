"""The recipe for tables, as estimators of scikit-learn. It needs scikit-learn 1.6 or later."""

import json
import warnings
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

import covey
from covey._arrow import Frame, as_frame

__all__ = ["CoveyClassifier", "CoveyRegressor"]

_Self = TypeVar("_Self", bound="_TableModel")


class _TableModel(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        *,
        max_epochs: int | None = None,
        time_limit: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_epochs = max_epochs
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        return tags

    def _columns_of(self, X: Any, *, reset: bool) -> tuple[list[tuple[str, Any]], bool]:
        """Returns the columns under training's names, and whether X is an array of numbers."""
        if not hasattr(X, "columns") and not hasattr(X, "__arrow_c_stream__"):
            array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
            if reset:
                self._names = [f"x{index}" for index in range(array.shape[1])]
            return list(zip(self._names, array.T, strict=True)), array.dtype.kind in "fiu"
        labels, columns = zip(*as_frame(X).items(), strict=True)
        names = list(map(str, labels))
        # scikit-learn cannot tell the names of every stream, so they are checked here too.
        shaped = X if hasattr(X, "shape") else np.empty((0, len(names)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            validate_data(self, shaped, reset=reset, skip_check_array=True)
        if reset:
            self._names = names
            if all(isinstance(label, str) for label in labels):
                self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_") and names != self._names:
            raise ValueError(f"the columns are {names}, but fit had {self._names}")
        return list(zip(self._names, columns, strict=True)), False

    def _train(self: _Self, X: Any, y: NDArray[Any], sample_weight: Any, loss: str) -> _Self:
        """`y` has a column for each target."""
        items, is_numbers = self._columns_of(X, reset=True)
        check_consistent_length(items[0][1], y)
        # Longer than any of the user's, whatever their letter case.
        stem = "_" * max(map(len, self._names))
        targets = [f"{stem}y{index}" for index in range(y.shape[1])]
        items += zip(targets, y.T, strict=True)
        keys: dict[str, Any] = {"data.on_error": "fail", "train.loss": loss, "seed": self._seed()}
        keys["data.seed"] = keys["seed"]
        if is_numbers:
            keys["data.numeric"] = self._names
        if loss == "squared_error":
            keys["data.numeric"] = keys.get("data.numeric", []) + targets
        if sample_weight is not None:
            keys["data.weight"] = f"{stem}weight"
            items.append((keys["data.weight"], _checked_weights(sample_weight, len(y))))
        if self.max_epochs is not None:
            keys["train.epochs"] = int(self.max_epochs)
        if self.time_limit is not None:
            keys["sweep.time_limit"] = float(self.time_limit)
        changes = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
        try:
            results = covey.train_table(
                Frame(items), targets, set=changes, workers=self._cores(), progress=False
            )
        except TypeError as error:
            message = f"the X argument must be a table of strings, numbers and dates: {error}"
            raise TypeError(message) from error
        self.model_ = results.model()
        self.scores_ = results.mix_scores
        return self

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        items, _ = self._columns_of(X, reset=False)
        return np.asarray(self.model_.predict(Frame(items), threads=self._cores()), np.float64)

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, int | np.integer):
            return int(self.random_state or 0)
        return int(check_random_state(self.random_state).randint(2**31))

    def _cores(self) -> int:
        if self.n_jobs is None or self.n_jobs == -1:
            return 0
        return int(
            self.n_jobs if self.n_jobs > 0 else max(covey.Pool().workers + 1 + self.n_jobs, 1)
        )


def _checked_weights(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: NDArray[np.float64] = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {rows} rows")
    return weights


def _checked_targets(y: Any, dtype: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    targets: NDArray[Any] = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    return targets


_PARAMETERS = """

    `X` is an array, or a DataFrame of pandas or Polars, with text, dates and gaps as they are.

    Parameters
    ----------
    max_epochs
        How long each network trains; it keeps its best epoch. By default it goes by the rows.
    time_limit
        In seconds. The networks that have been trained by then are mixed.
    random_state
        Decides the folds and the first weights. None is the same as 0, so every fit repeats.
    n_jobs
        How many cores to use; by default all. It never changes the result.

    Attributes
    ----------
    model_
        The `covey.Model`, which can be saved, explained and exported.
    scores_
        Its scores on the rows that each fold held out.
    """


class CoveyClassifier(ClassifierMixin, _TableModel):  # type: ignore[misc]
    __doc__ = "Predicts a class, or several 0/1 labels, by a mix of networks." + _PARAMETERS

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "CoveyClassifier":
        """Trains it. `y` has a class for each row, or a column of 0 and 1 for each label."""
        y = _checked_targets(y, None)
        check_classification_targets(y)
        self._label_type = y.dtype if type_of_target(y) == "multilabel-indicator" else None
        if self._label_type is not None:
            self.classes_ = np.arange(y.shape[1])
            return self._train(
                X, (y == y.max()).astype(float), sample_weight, "binary_cross_entropy"
            )
        self.classes_, labels = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError("y has only one class, so there is nothing to learn")
        return self._train(X, labels[:, None], sample_weight, "cross_entropy")

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns the probability of each of `classes_`, or of each label."""
        outputs = self._outputs(X)
        return outputs if self._label_type is not None else outputs / outputs.sum(1, keepdims=True)

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns the likeliest class, or for each label whether it is likelier than not."""
        probabilities = self.predict_proba(X)
        if self._label_type is not None:
            return (probabilities > 0.5).astype(self._label_type)
        return np.asarray(self.classes_[probabilities.argmax(1)])


class CoveyRegressor(RegressorMixin, _TableModel):  # type: ignore[misc]
    __doc__ = "Predicts one number or several by a mix of networks." + _PARAMETERS

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "CoveyRegressor":
        """Trains the recipe. `y` has a number for each row, or a row of numbers."""
        y = _checked_targets(y, np.float64)
        self._is_flat = y.ndim == 1
        return self._train(X, y.reshape(len(y), -1), sample_weight, "squared_error")

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Returns numbers in the shape that `y` had."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_flat else outputs
