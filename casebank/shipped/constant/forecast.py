import numpy as np
import pandas as pd


def learn(X, y, task):
    weights = pd.Series(task["weights"] or 1.0, y.index) + 1e-12

    def typical(values):
        if task["metric"] not in ("mae", "smape", "wape", "rmsle"):
            return np.average(values, weights=weights[values.index])
        if not task["weights"]:
            return values.median()
        return np.quantile(values, 0.5, weights=weights[values.index], method="inverted_cdf")

    return y.groupby(X["_series"]).apply(typical), typical(y)


def forecast(model, X):
    by_series, overall = model
    return X["_series"].map(by_series).fillna(overall)


def fit(X, y, task):
    return [learn(X, target, task) for _, target in pd.DataFrame(y).items()]


def predict(model, X):
    return np.column_stack([forecast(part, X) for part in model])
