import numpy as np
import pandas as pd


def learn(X, y, task):
    typical = "median" if task["metric"] in ("mae", "smape", "wape", "rmsle") else "mean"
    return y.groupby(X["_series"]).agg(typical), y.agg(typical)


def forecast(model, X):
    by_series, overall = model
    return X["_series"].map(by_series).fillna(overall)


def fit(X, y, task):
    return [learn(X, target, task) for _, target in pd.DataFrame(y).items()]


def predict(model, X):
    return np.column_stack([forecast(part, X) for part in model])
