"""The recipe for tables, as estimators of scikit-learn. It needs scikit-learn 1.6 or later."""

import json
import re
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
from covey._columns import as_columns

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

    def _columns_of(self, X: Any, *, reset: bool) -> list[tuple[str, Any]]:
        """Returns the columns under the names that they had in training."""
        if not hasattr(X, "columns") and not hasattr(X, "__arrow_c_stream__"):
            array = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
            if reset:
                self._names = [f"x{index}" for index in range(array.shape[1])]
            return list(zip(self._names, array.T, strict=True))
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
        return list(zip(self._names, columns, strict=True))

    def _train(self: _Self, X: Any, y: Frame, sample_weight: Any, loss: str) -> _Self:
        items = self._columns_of(X, reset=True)
        check_consistent_length(items[0][1], *(column for _, column in y.items()))
        keys: dict[str, Any] = {"data.on_error": "fail", "train.loss": loss, "seed": self._seed()}
        keys["data.seed"] = keys["seed"]
        # Even those that look like ids: in scikit-learn, the caller has chosen the features.
        keys["data.numeric"] = _columns_of_numbers(Frame(items))
        for name, column in y.items():
            items.append((_unlike(items, name), column))
        targets = [name for name, _ in items[len(self._names) :]]
        if loss == "squared_error":
            keys["data.numeric"] += targets
        if sample_weight is not None:
            keys["data.weight"] = _unlike(items, "sample_weight")
            items.append((keys["data.weight"], _checked_weights(sample_weight, len(items[0][1]))))
        if self.max_epochs is not None:
            keys["train.epochs"] = int(self.max_epochs)
        if self.time_limit is not None:
            keys["sweep.time_limit"] = float(self.time_limit)
        changes = [f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
        results = covey.train_table(
            Frame(items), targets, set=changes, workers=self._cores(), progress=False
        )
        self.model_ = results.model()
        self.scores_ = results.mix_scores
        return self

    def _outputs(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        items = self._columns_of(X, reset=False)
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


def _unlike(items: list[tuple[str, Any]], name: str) -> str:
    """Returns `name`, made to differ from those of `items` in more than letter case."""
    taken = {each.strip().casefold() for each, _ in items}
    while name.strip().casefold() in taken:
        name += "_"
    return name


def _columns_of_numbers(frame: Frame) -> list[str]:
    try:
        columns = as_columns(frame)
    except TypeError as error:
        message = f"the X argument must be a table of strings, numbers and dates: {error}"
        raise TypeError(message) from error
    return [
        name
        for name, values, is_categorical in columns
        if name.strip() and isinstance(values, np.ndarray) and not is_categorical
    ]


def _as_targets(given: Any, values: NDArray[Any]) -> Frame:
    """Returns the columns of `values`, under the names that they have in `given`, or as y."""
    columns = values.reshape(len(values), -1).T
    names = list(getattr(given, "columns", [getattr(given, "name", None)]))
    if len(names) != len(columns) or not all(
        isinstance(name, str) and name.strip() for name in names
    ):
        names = ["y"] if len(columns) == 1 else [f"y_{index}" for index in range(len(columns))]
    return Frame(zip(names, columns, strict=True))


def _class_names(classes: NDArray[Any]) -> list[str]:
    """Returns their own spellings if a table keeps all of those as they are, and else numbers."""
    names = list(map(str, classes))
    are_plain = all(
        re.fullmatch(r"0|-?[1-9]\d{0,8}|[A-Za-z][\w.+-]*( [\w.+-]+)*", name, re.ASCII)
        for name in names
    )
    return names if are_plain else list(map(str, range(len(names))))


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
        values = _checked_targets(y, None)
        check_classification_targets(values)
        self._label_type = (
            values.dtype if type_of_target(values) == "multilabel-indicator" else None
        )
        if self._label_type is not None:
            self.classes_ = np.arange(values.shape[1])
            return self._train(
                X, _as_targets(y, (values > 0) * 1), sample_weight, "binary_cross_entropy"
            )
        self.classes_, labels = np.unique(column_or_1d(values, warn=True), return_inverse=True)
        if len(self.classes_) == 1:
            raise ValueError("y has only one class, so there is nothing to learn")
        names = _class_names(self.classes_)
        self._train(X, _as_targets(y, np.array(names)[labels]), sample_weight, "cross_entropy")
        self._order = [self.model_.classes.index(name) for name in names]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Returns the probability of each of `classes_`, or of each label."""
        outputs = self._outputs(X)
        if self._label_type is not None:
            return outputs
        return np.asarray(outputs[:, self._order] / outputs.sum(1, keepdims=True))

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
        values = _checked_targets(y, np.float64)
        self._is_flat = values.ndim == 1
        return self._train(X, _as_targets(y, values), sample_weight, "squared_error")

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Returns numbers in the shape that `y` had."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_flat else outputs
