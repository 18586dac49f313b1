import time

import numpy as np
import pandas as pd
import torch
from chronos import BaseChronosPipeline


def learn(X, y, task):
    """Nothing is trained: the network has learnt to continue series in general."""
    network = BaseChronosPipeline.from_pretrained("amazon/chronos-bolt-small")
    deadline = time.monotonic() + 0.8 * task["seconds"] / len(task["targets"])
    paths, ahead = {}, task["gap"] + task["horizon"]
    logged = task["metric"] in ("rmsle", "smape") and y.min() >= 0
    history = (np.log1p(y) if logged else y).set_axis(X["_step"]).groupby(X["_series"].to_numpy())
    series = [(name, past.reindex(range(past.index.min(), past.index.max() + 1))) for name, past in history]
    for start in range(0, len(series), 32):
        batch = series[start : start + 32]
        if paths and time.monotonic() > deadline:
            futures = [np.resize(past.ffill().tail(task["season"]), ahead) for _, past in batch]
        else:
            contexts = [torch.tensor(past.to_numpy()[-2048:], dtype=torch.float32) for _, past in batch]
            # Squared errors call for the mean, which is about that of the deciles. The others call for the median.
            levels = [0.1, 0.3, 0.5, 0.7, 0.9] if task["metric"] in ("rmse", "mcrmse", "r2", "rmsle") else [0.5]
            futures = network.predict_quantiles(contexts, ahead, levels)[0].mean(dim=2).double().numpy()
        for (name, past), path in zip(batch, futures, strict=True):
            paths[name] = past.index[-1], np.expm1(path) if logged else path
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
