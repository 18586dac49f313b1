import numpy as np
import pandas as pd


def seasonal_shape(past, season):
    """Each phase's usual distance from the trend, shrunk as far as the cycles disagree."""
    if season == 1 or len(past) < 2 * season:
        return np.zeros(1)
    wobble = past - pd.Series(past).rolling(season, center=True).mean().bfill().ffill().to_numpy()
    cycles = wobble[len(past) % season :].reshape(-1, season)[-10:]
    shape = cycles.mean(axis=0) - cycles.mean()
    return shape * max(0, 1 - cycles.var(axis=0, ddof=1).mean() / len(cycles) / (shape.var() + 1e-12))


def extend(past, ahead, season):
    """Exponential smoothing with half of the trend, as in the Theta method. Positive series go on the log scale."""
    positive = past.min() > 0
    past = np.log(past) if positive else past
    shape = seasonal_shape(past, season)
    plain = pd.Series(past - shape[np.arange(-len(past), 0) % len(shape)])
    levels = [plain.ewm(alpha=alpha).mean().to_numpy() for alpha in (0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0)]
    lags = {min(lag, len(past) // 2) for lag in (1, ahead // 2 + 1)}
    level = min(levels, key=lambda v: sum(np.abs(plain.to_numpy()[lag:] - v[: len(v) - lag]).mean() for lag in lags))
    slope = np.polyfit(plain.index, plain, 1)[0] if len(past) > 5 else 0
    path = level[-1] + slope / 2 * np.arange(1, ahead + 1) + np.resize(shape, ahead)
    return np.exp(path) if positive else path


def learn(X, y, task):
    paths = {}
    for name, past in y.set_axis(X["_step"]).groupby(X["_series"].to_numpy()):
        past = past.reindex(range(past.index.min(), past.index.max() + 1)).interpolate()
        paths[name] = past.index[-1], extend(past.to_numpy(), task["gap"] + task["horizon"], task["season"])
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
