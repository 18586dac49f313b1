import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline


class RandomGuess(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.classes_, self.codes_ = np.unique(y, return_inverse=True)
        return self

    def predict_proba(self, X):
        # The draw is a hash of the row, so that a row gets the same answer in any company.
        drawn = self.codes_[pd.util.hash_pandas_object(pd.DataFrame(X), index=False) % len(self.codes_)]
        return np.eye(len(self.classes_))[drawn]


def make_model(task):
    return make_pipeline(RandomGuess())
