import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline


def add_features(X):
    return X


def make_model(task):
    return make_pipeline(DummyRegressor(strategy="median" if task["metric"] in ("mae", "smape", "wape") else "mean"))


def suit_target(model, y, task):
    if task["metric"] == "rmsle":
        model = TransformedTargetRegressor(model, func=np.log1p, inverse_func=np.expm1)
    return model if y.ndim == 1 else MultiOutputRegressor(model)


def fit(X, y, task):
    model = make_model(task)
    weights = {f"{model.steps[-1][0]}__sample_weight": task["weights"]} if task["weights"] else {}
    return suit_target(model, y, task).fit(add_features(X), y, **weights)


def predict(model, X):
    return model.predict(add_features(X))
