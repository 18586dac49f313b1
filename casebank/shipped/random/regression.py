import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import make_pipeline


class RandomGuess(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.values_ = np.asarray(y)
        return self

    def predict(self, X):
        # The draw is a hash of the row, so that a row gets the same answer in any company.
        return self.values_[pd.util.hash_pandas_object(pd.DataFrame(X), index=False) % len(self.values_)]


def make_model(task):
    return make_pipeline(RandomGuess())
