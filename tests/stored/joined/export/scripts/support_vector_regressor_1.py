import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import (
    StandardScaler,
)
from sklearn.svm import SVR
from skrub import tabular_pipeline


def add_features(X):
    return X


def make_model(task):
    # Errors count by their size and not by its square, so outliers have little pull.
    machine = SVR(C=2.0, epsilon=0.05, max_iter=int(2e7 * task["seconds"] / len(task["targets"]) / task["rows"]) + 500)
    return tabular_pipeline(TransformedTargetRegressor(machine, transformer=StandardScaler()))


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
