import time

import numpy as np
import pandas as pd
from statsforecast.models import DynamicOptimizedTheta


def extend(past, ahead, season):
    past = past[-max(600, 12 * season) :]
    model = DynamicOptimizedTheta(season_length=season if len(past) > 2 * season else 1)
    return model.forecast(past, ahead)["mean"]


def learn(X, y, task):
    paths, ahead, season = {}, task["gap"] + task["horizon"], task["season"]
    deadline = time.monotonic() + task["seconds"] / len(task["targets"])
    for name, past in y.set_axis(X["_step"]).groupby(X["_series"].to_numpy()):
        past = past.reindex(range(past.index.min(), past.index.max() + 1)).interpolate()
        # A series that is too short or flat for the model, or that the time does not reach, repeats its last cycle.
        fitting = len(past) > 11 and past.tail(600).nunique() > 2 and time.monotonic() < deadline
        path = extend(past.to_numpy(), ahead, season) if fitting else np.resize(past.tail(season), ahead)
        paths[name] = past.index[-1], np.where(np.isfinite(path), path, past.iloc[-1])
    return paths, np.median([path.mean() for _, path in paths.values()])


def forecast(model, X):
    paths, typical = model
    values = np.full(len(X), typical)
    for name, rows in X.groupby("_series").indices.items():
        if name in paths:
            last, path = paths[name]
            values[rows] = path.take(X["_step"].to_numpy()[rows] - last - 1, mode="clip")
    return values


def counted(X, y, task):
    """A row that weighs next to nothing within its series is replaced by what its neighbours suggest."""
    if not task["weights"]:
        return y
    weights = pd.Series(task["weights"], X.index)
    kept = y.mask(weights < 0.1 * weights.groupby(X["_series"]).transform("mean")).loc[X["_step"].sort_values().index]
    return kept.groupby(X["_series"]).transform(pd.Series.interpolate, limit_direction="both").reindex(X.index)


def fit(X, y, task):
    return [learn(X, counted(X, target, task), task) for _, target in pd.DataFrame(y).items()]


def predict(model, X):
    return np.column_stack([forecast(part, X) for part in model])
