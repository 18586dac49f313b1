import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skrub import TableVectorizer


def describe(X, origins, history, task):
    """Features from what was known at each row's origin, and the level and scale that they are relative to."""
    season, steps, series = task["season"], X["_step"].to_numpy(), history.columns.get_indexer(X["_series"])

    def at(table, when):
        values = table.to_numpy()[when.clip(0, len(table) - 1), series]
        return np.where((when < 0) | (series < 0), np.nan, values)

    def mean(window):
        return history.rolling(window, min_periods=1).mean().ffill()

    level = np.nan_to_num(at(mean(max(season, 4)), origins), nan=history.mean().median())
    scale = np.nan_to_num(at(history.abs().expanding().mean(), origins)) + 0.05 * history.abs().mean().median() + 1e-9
    features = {f"mean {window}": (at(mean(window), origins) - level) / scale for window in (1, 4, 13)}
    features["ahead"] = steps - origins
    # Hours and minutes repeat by the week as well as by the day.
    for cycle in [season, task["week"]] if task.get("week", 0) > season else [season]:
        shape, latest = history - mean(cycle), steps - cycle * ((steps - origins - 1) // cycle + 1)
        lags = pd.DataFrame({back: at(shape, latest - back * cycle) / scale for back in range(6)})
        features |= {f"last {cycle}": lags[0], f"usual {cycle}": lags.median(axis=1), f"phase {cycle}": steps % cycle}
    return X[task["known"]].reset_index(drop=True).assign(**features), level, scale


def learn(X, y, task):
    history = X.assign(_y=y).pivot(index="_step", columns="_series", values="_y").reindex(range(X["_step"].max() + 1))
    random = np.random.default_rng(task["seed"])
    rows = random.integers(len(X), size=min(max(8 * len(X), 4000), 60_000))
    origins = X["_step"].to_numpy()[rows] - task["gap"] - random.integers(1, task["horizon"] + 1, len(rows))
    seen = origins >= X.groupby("_series")["_step"].transform("min").to_numpy()[rows]
    rows, origins = (rows[seen], origins[seen]) if seen.sum() > 20 else (rows, origins)
    features, level, scale = describe(X.iloc[rows], origins, history, task)
    loss = "l2" if task["metric"] in ("rmse", "mcrmse", "r2") else "l1"
    booster = LGBMRegressor(objective=loss, n_estimators=150, num_leaves=12, min_child_samples=200, verbose=-1)
    model = make_pipeline(TableVectorizer(), FunctionTransformer(np.asarray), booster)
    weights = np.take(task["weights"], rows) + 1e-9 if task["weights"] else None
    model.fit(features, (y.to_numpy()[rows] - level) / scale, lgbmregressor__sample_weight=weights)
    return model, history, task | {"weights": None}


def forecast(model, X):
    booster, history, task = model
    origins = X["_series"].map(history.apply(pd.Series.last_valid_index)).fillna(len(history) - 1).to_numpy(int)
    features, level, scale = describe(X, origins, history, task)
    return level + scale * booster.predict(features)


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
