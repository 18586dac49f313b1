# Model-written, each from the source that it names. The placings and figures are the source's; the advice
# around them and the examples are the model's. Each example replaces one function of a shipped solution.
# `example` serves both tabular kinds; `examples` has one for each kind that the case suits.

# Features from one row at a time.
- id: ratios
  title: Add ratios of numeric columns
  needs: [numbers]
  text: >-
    When numeric measurements are amounts, prices or laboratory values, the outcome often follows one
    relative to another, and trees need many splits to imitate a quotient. Divide pairs of columns,
    guarding against zero. Start with pairs that mean something in the domain, since all pairs of many
    columns are mostly noise. Third place in Kaggle's ICR contest on age-related conditions crossed all
    the anonymous health measurements, after the ratios in medical reports, and credited the result to
    that and to CatBoost.
  source: "3rd Place Solution for ICR - Identifying Age-Related Conditions, https://www.kaggle.com/c/icr-identify-age-related-conditions/discussion/430978"
  example: |
    def add_features(X):
        X = X.copy()
        for a, b in combinations(X.select_dtypes("number").columns[:8], 2):
            X[f"{a} per {b}"] = X[a] / X[b].replace(0, np.nan)
        return X
- id: differences
  title: Add differences between related measurements
  needs: [numbers]
  text: >-
    Columns in the same unit, such as a maximum and a minimum, two sensors or two years, often matter
    through the gap between them, which a tree that splits on one column cannot see. Subtract such
    pairs. Different units only add noise, and a linear model gains nothing. With many columns, choose
    the pairs on the training rows: fourth place in Kaggle's Mechanisms of Action contest had 379,756
    candidates from 872 columns and kept the differences whose variance passed a threshold.
  source: "4th Place Solution, Mechanisms of Action, https://www.kaggle.com/c/lish-moa/discussion/200808"
  example: |
    def add_features(X):
        X = X.copy()
        for a, b in pairwise(X.select_dtypes("number").columns[:30]):
            X[f"{a} minus {b}"] = X[a] - X[b]
        return X
- id: row-totals
  title: Add totals and spread across each row
  needs: [numbers]
  text: >-
    Where many columns share a scale, such as ratings, counts or parts of a whole, add each row's sum,
    standard deviation and maximum. If the columns are interchangeable, also add the row's values in
    sorted order, or how many pass a level. With mixed units the largest column swamps the rest. The
    winner of Kaggle Playground S4E5 found all of these useful, and dropped the rows' skewness and
    kurtosis, and even the original columns, as useless.
  source: "1st place solution, Playground Series S4E5, https://www.kaggle.com/c/playground-series-s4e5/discussion/509043"
  example: |
    def add_features(X):
        numbers = X.select_dtypes("number")
        return X.assign(row_sum=numbers.sum(axis=1), row_std=numbers.std(axis=1), row_max=numbers.max(axis=1))
- id: missing-pattern
  title: Record which values are missing in each row
  needs: [missing]
  text: >-
    Missing values are seldom random: an empty cell can mean that a device was down or a question was
    skipped. Count the NaNs in each row, and pack which cells are empty into one number, a bit for each
    column. Do it before filling the blanks, which destroys the pattern. It misleads if the reasons for
    blanks change later. The winner of Kaggle Playground S5E2 called such a column of NaNs powerful,
    and also grouped rows by it.
  source: "1st Place - Single Model - Feature Engineering, Playground Series S5E2, https://www.kaggle.com/c/playground-series-s5e2/discussion/565539"
  example: |
    def add_features(X):
        blank = X.isna().to_numpy()
        bits = blank[:, :20]
        return X.assign(missing_count=blank.sum(axis=1), missing_pattern=bits @ 2.0 ** np.arange(bits.shape[1]))
- id: category-pairs
  title: Cross pairs of categorical columns
  needs: [categories]
  text: >-
    The effect of one categorical column can depend on another, as with a product and a region. Join the
    two into one category, and if that has many values, encode it by its count or its cross-fitted mean
    target. Rare combinations overfit, so keep only crosses that improve validation. The winner of
    Kaggle Playground S4E12 tried thousands of combinations of two to six columns, found 170 that
    helped, and won with a single XGBoost model.
  source: "1st Place - Single Model - Feature Engineering, Playground Series S4E12, https://www.kaggle.com/c/playground-series-s4e12/discussion/554328"
  example: |
    def add_features(X):
        X = X.copy()
        for a, b in combinations(X.select_dtypes(["object", "category"]).columns[:3], 2):
            X[f"{a} and {b}"] = X[a].astype(str) + "/" + X[b].astype(str)
        return X
- id: calendar
  title: Add the weekday, the hour and the season of timestamps
  needs: [dates]
  text: >-
    Dates and times hide daily, weekly and yearly patterns. From each timestamp add the weekday and any
    known holiday, and put the hour and the day of the year on a circle with a sine and a cosine, so
    that December lies beside January. A season cannot be learnt from less than a year of dates. The
    winners of Kaggle's ASHRAE energy contest list holiday flags, the time of day and cyclic encodings
    among what helped, and corrected mismatched time zones first.
  source: "1st Place Solution Team Isamu & Matt, ASHRAE energy prediction, https://www.kaggle.com/c/ashrae-energy-prediction/discussion/124709"
  example: |
    def add_features(X):
        X = X.copy()
        for name in X.select_dtypes("datetime").columns:
            X[f"{name} weekday"] = X[name].dt.dayofweek
            for cycle, turn in (("day", X[name].dt.hour / 24), ("year", X[name].dt.dayofyear / 365)):
                X[f"{name} {cycle} sin"] = np.sin(2 * np.pi * turn)
                X[f"{name} {cycle} cos"] = np.cos(2 * np.pi * turn)
        return X
- id: text-shape
  title: Measure the shape of free text
  needs: [text]
  text: >-
    Free text columns beside a table, such as titles, notes and listings, show by their style how much
    care or salesmanship went in, and encoders of the words discard that. Add the length, the share of
    capitals and counts of marks such as exclamation points. They will not stand in for what the text
    says. Second place in Kaggle's Two Sigma rental listing contest used the ratio of capitals, counts
    of symbols, and flags for a phone number or an email address.
  source: "2nd Place Solution, Two Sigma Connect rental listing inquiries, https://www.kaggle.com/c/two-sigma-connect-rental-listing-inquiries/discussion/32148"
  example: |
    def add_features(X):
        X = X.copy()
        for name in X.select_dtypes("object").columns:
            text = X[name].fillna("").astype(str).str
            X[f"{name} length"] = text.len()
            X[f"{name} capitals"] = text.count("[A-Z]") / (text.len() + 1)
            X[f"{name} marks"] = text.count("[!*$]")
        return X

# Features that are learnt from the training rows.
- id: target-encoding
  title: Encode large categories by their mean target
  needs: [many_values]
  text: >-
    Categories with many distinct values, such as places, sellers or products, make thin one-hot columns.
    Replace each value by the mean target of its rows, shrunk towards the overall mean. A mean that
    includes the row's own target leaks the answer, so use a cross-fitted encoder inside the pipeline.
    Second place in Kaggle's Two Sigma rental listing contest built such smoothed estimates in nested
    cross-validation for every large category, and ranked them among its most important features.
  source: "2nd Place Solution, Two Sigma Connect rental listing inquiries, https://www.kaggle.com/c/two-sigma-connect-rental-listing-inquiries/discussion/32148"
  examples:
    tabular_regression: |
      def make_model(task):
          encoder = TableVectorizer(cardinality_threshold=10, high_cardinality=TargetEncoder(target_type="continuous"))
          return make_pipeline(encoder, HistGradientBoostingRegressor(max_iter=300, learning_rate=0.04, max_depth=5))
    tabular_classification: |
      def make_model(task):
          encoder = TableVectorizer(cardinality_threshold=10, high_cardinality=TargetEncoder())
          return make_pipeline(encoder, HistGradientBoostingClassifier(max_iter=200, learning_rate=0.03, max_depth=5))
- id: category-counts
  title: Add how common each category is
  needs: [many_values]
  text: >-
    In categories with many distinct values, rare ones often behave alike, and so do popular ones. Add
    the number of training rows that share each value, beside the column itself. Count once, in fit,
    and look the counts up afterwards: counting the rows being predicted changes the scale. The
    LightGBM model behind second place in Kaggle's Porto Seguro insurance contest counted every
    categorical column, and one key that joined a whole family of columns, though it counted the test
    rows too.
  source: "Porto Seguro 2nd place solution, LightGBM model, https://github.com/xiaozhouwang/kaggle-porto-seguro/blob/HEAD/code/gbm_model291.py"
  example: |
    def fit(X, y, task):
        counts = {name: X[name].value_counts() for name in X.select_dtypes(["object", "category"])}

        def add_counts(rows):
            found = {f"{name} count": rows[name].map(seen).astype(float).fillna(1) for name, seen in counts.items()}
            return rows.assign(**found)

        model = make_pipeline(FunctionTransformer(add_counts), make_model(task))
        return suit_target(model, y, task).fit(add_features(X), y)
- id: relative-to-group
  title: Compare each number with the usual value in its category
  needs: [numbers, categories]
  text: >-
    A price or a size is high or low only among its peers. Group the training rows by a categorical
    column, take the median of a numeric one, and add each row's distance from its group's median, or
    the ratio. Store the medians in fit. Tiny groups give noise and unseen ones give blanks. Fourth
    place in Kaggle's Avito demand contest built its features around price relative to the median, the
    20th percentile and the maximum, by category, city, user and title.
  source: "4th Place Solution, Avito demand prediction, https://www.kaggle.com/c/avito-demand-prediction/discussion/59881"
  example: |
    def fit(X, y, task):
        pairs = product(task["columns"]["category"][:3], task["columns"]["number"][:5])
        medians = {(group, name): X.groupby(group, observed=True)[name].median() for group, name in pairs}

        def add_gaps(rows):
            usual = {(g, n): rows[g].map(median).astype(float) for (g, n), median in medians.items()}
            return rows.assign(**{f"{n} within {g}": rows[n] - usual[g, n] for g, n in usual})

        model = make_pipeline(FunctionTransformer(add_gaps), make_model(task))
        return suit_target(model, y, task).fit(add_features(X), y)
- id: neighbour-target
  title: Add the mean target of the nearest rows
  needs: [numbers]
  text: >-
    When a few numeric measurements carry most of the signal, scale them, find each row's nearest
    training rows by those alone, and give the trees the neighbours' mean target as a column. Compute it
    out of fold, or each row sees its own answer. Weak columns blur the distance. In the winning team of
    Kaggle's Home Credit default contest, the mean over 500 neighbours, by three external sources and one
    ratio, was the most important feature that one member built.
  source: "1st Place Solution, Home Credit Default Risk, https://www.kaggle.com/c/home-credit-default-risk/discussion/64821"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          near = make_pipeline(SelectKBest(f_regression, k=4), KNeighborsRegressor(int(len(X) ** 0.5)))
          booster = HistGradientBoostingRegressor(max_iter=300, learning_rate=0.04, max_depth=5)
          model = tabular_pipeline(StackingRegressor([("near", near)], booster, passthrough=True))
          return suit_target(model, y, task).fit(add_features(X), y)
    tabular_classification: |
      def fit(X, y, task):
          near = make_pipeline(SelectKBest(k=4), KNeighborsClassifier(int(len(X) ** 0.5)))
          booster = HistGradientBoostingClassifier(max_iter=150, learning_rate=0.04, max_depth=4)
          model = tabular_pipeline(StackingClassifier([("near", near)], booster, passthrough=True))
          return suit_target(model, y, task).fit(add_features(X), y)
- id: drop-weak-columns
  title: Keep only the columns that the trees use
  needs: [wide]
  text: >-
    With many columns and few rows, useless columns win splits by chance. Rank the columns by a tree
    model's importances and keep the better half. Select inside the pipeline, so that each fold chooses
    from its own rows, or the score flatters. Where the signal is spread thinly over all columns,
    selection loses it. The winner of Kaggle's Child Mind Institute contest on internet use, who also
    credits luck, cut noisy data down to 39 features by their importance.
  source: "First Place Write-Up, Child Mind Institute problematic internet use, https://www.kaggle.com/c/child-mind-institute-problematic-internet-use/discussion/552638"
  examples:
    tabular_regression: |
      def make_model(task):
          select = SelectFromModel(ExtraTreesRegressor(100, max_features=0.3, n_jobs=-1), threshold="median")
          return tabular_pipeline(make_pipeline(select, LGBMRegressor(n_estimators=300, learning_rate=0.05, verbose=-1)))
    tabular_classification: |
      def make_model(task):
          select = SelectFromModel(ExtraTreesClassifier(100, n_jobs=-1), threshold="median")
          return tabular_pipeline(make_pipeline(select, LGBMClassifier(n_estimators=300, learning_rate=0.02, verbose=-1)))
- id: drop-drifting-columns
  title: Drop columns whose meaning changes over time
  needs: [dates]
  text: >-
    When the rows to predict come later than the training rows, a column can carry a pattern that has
    since ended. Inside fit, sort by date, train a small model on each column alone in the earliest rows
    and score it on the latest. Drop columns that fall below chance. This misses interactions, so confirm
    on validation. The winners of Kaggle's IEEE-CIS fraud contest found that 5% of their columns failed,
    with an AUC near 0.60 on the first month and 0.40 on the last.
  source: "1st Place Solution - Part 2, IEEE-CIS fraud detection, https://www.kaggle.com/c/ieee-fraud-detection/discussion/111308"

# Models.
- id: shallow-boosting
  title: Boost shallow trees slowly
  text: >-
    On a small data set with few rows, or many noisy columns, deep trees memorise noise. Use many trees
    of two to eight leaves, a low learning rate and a sample of the columns for each split. If the score
    falls, the data has interactions that need the depth. Third place in Kaggle's TReNDS neuroimaging
    contest gave its boosted models 1,024 features and held their trees to two leaves against
    overfitting, before stacking them with other models.
  source: "3rd Place Solution, TReNDS assessment prediction, https://www.kaggle.com/c/trends-assessment-prediction/discussion/162934"
  examples:
    tabular_regression: |
      def make_model(task):
          booster = HistGradientBoostingRegressor(max_iter=800, learning_rate=0.03, max_leaf_nodes=8, max_features=0.4)
          return tabular_pipeline(booster)
    tabular_classification: |
      def make_model(task):
          booster = HistGradientBoostingClassifier(max_iter=400, learning_rate=0.03, max_leaf_nodes=6, max_features=0.4)
          return tabular_pipeline(booster)
- id: deep-boosting
  title: Give boosting more leaves
  needs: [large]
  text: >-
    A large data set with many rows supports finer interactions than default trees can hold. Raise the
    leaves to a hundred or more, lower the learning rate, and offer each split about half of the columns
    so that the trees differ. Time grows with both trees and leaves, so check the budget. The LightGBM
    model described by fourth place in Kaggle's Avito demand contest had 400 leaves, a learning rate of
    0.01 and 45% of the columns for each tree.
  source: "4th Place Solution, Avito demand prediction, https://www.kaggle.com/c/avito-demand-prediction/discussion/59881"
  examples:
    tabular_regression: |
      def make_model(task):
          booster = HistGradientBoostingRegressor(max_iter=700, learning_rate=0.04, max_leaf_nodes=127, max_features=0.5)
          return tabular_pipeline(booster)
    tabular_classification: |
      def make_model(task):
          booster = HistGradientBoostingClassifier(max_iter=300, learning_rate=0.04, max_leaf_nodes=127, max_features=0.5)
          return tabular_pipeline(booster)
- id: splines
  title: Fit a smooth curve to each column
  needs: [numbers]
  text: >-
    With a handful of physical, clinical or laboratory measurements, effects tend to be smooth, and trees
    can only approach them in steps. Expand each column into splines under a penalised linear model,
    which has little variance even on few rows. It misses interactions unless you add them. Such a
    generalised additive model, with chosen interactions, won Kaggle Playground S3E10; two extra inputs
    from XGBoost and a lasso improved it only slightly.
  source: "1st place solution, Playground Series S3E10, https://www.kaggle.com/c/playground-series-s3e10/discussion/396345"
  examples:
    tabular_regression: |
      def make_model(task):
          return tabular_pipeline(make_pipeline(SplineTransformer(n_knots=4), RidgeCV(alphas=[0.1, 1, 10, 100])))
    tabular_classification: |
      def make_model(task):
          return tabular_pipeline(make_pipeline(SplineTransformer(n_knots=4), LogisticRegression(max_iter=1000)))
- id: boost-linear-residuals
  title: Boost what a linear model leaves over
  needs: [numbers, one_target]
  text: >-
    When the target is nearly linear in some numeric measurements, trees waste their splits on the slope
    and cannot extend it past the training range. Fit a penalised linear model, train the trees on its
    residuals, and add the two predictions. An overfitted first model leaves the trees nothing true to
    learn. In the winning stack of Kaggle Playground S5E4, boosting a lasso's residuals took its error
    from 13.2 to 11.9. Plain boosting scored 11.8, so there it served as variety.
  source: "1st Place - RAPIDS cuML Stack, Playground Series S5E4, https://www.kaggle.com/c/playground-series-s5e4/discussion/575784"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          X = add_features(X)
          linear = tabular_pipeline(RidgeCV(alphas=[1, 10, 100, 1000])).fit(X, y)
          trees = tabular_pipeline(HistGradientBoostingRegressor(max_iter=300, learning_rate=0.03, max_depth=5))
          trees.fit(X, y - linear.predict(X))
          return SimpleNamespace(predict=lambda rows: linear.predict(rows) + trees.predict(rows))
- id: distil-ensemble
  title: Teach a small model to imitate an ensemble
  needs: [limits, one_target]
  text: >-
    When the model must be small and quick to predict, train a large ensemble inside fit, let it label
    made-up rows that resemble the real ones, train the small model on both, and return only that. It
    needs a teacher that is clearly better, and made-up rows that are plausible. On 30 data sets, the
    FAST-DAD paper's distilled models beat the same models trained on the original rows. It draws rows
    from a learnt sampler; the example only swaps some values between rows.
  source: "Fast, Accurate, and Simple Models for Tabular Data via Augmented Distillation, https://papers.nips.cc/paper/2020/hash/62d75fb2e3075506e8837d8f55021ab1-Abstract.html"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          members = [("forest", ExtraTreesRegressor(100, n_jobs=-1)), ("boost", HistGradientBoostingRegressor())]
          teacher = tabular_pipeline(VotingRegressor(members)).fit(X, y)
          rng = np.random.default_rng(task["seed"])
          made = X.apply(lambda column: column.where(rng.random(len(X)) > 0.2, rng.permutation(column)))
          rows, labels = pd.concat([X, made], ignore_index=True), np.concatenate([y, teacher.predict(made)])
          return suit_target(make_model(task), y, task).fit(add_features(rows), labels)

# Targets and losses.
- id: robust-loss
  title: Train with a loss that resists outliers
  needs: [skewed]
  text: >-
    With a skewed target and a long tail, a few extreme rows dominate squared error. For mae and similar
    metrics, boost with the Fair loss, which is squared near zero and absolute far out. Its constant is
    in the target's units, so scale the target. It predicts nearer the median, which can cost rmse. The
    best single model of the winner of Kaggle's Allstate claims contest was XGBoost with this loss and a
    constant of 0.7, on a fourth root of the target.
  source: "1st Place Solution, Allstate Claims Severity, https://www.kaggle.com/c/allstate-claims-severity/discussion/26416"
  examples:
    tabular_regression: |
      def make_model(task):
          booster = LGBMRegressor(objective="fair", fair_c=0.7, n_estimators=300, learning_rate=0.05, verbose=-1)
          scaled = TransformedTargetRegressor(booster, transformer=StandardScaler())
          return tabular_pipeline(make_pipeline(FunctionTransformer(np.asarray), scaled))
- id: root-target
  title: Learn a root of a skewed target
  needs: [skewed]
  text: >-
    For prices, claims and concentrations, errors grow with the value. Fit the square or fourth root of
    a skewed target and raise the prediction back. That is gentler than the logarithm, which stretches
    the small values and predicts too low on the original scale. The target must not be negative. Second
    place in Kaggle's Allstate claims contest began with the logarithm, then did somewhat better with
    the fourth root, and with the logarithm of the target plus 200.
  source: "Allstate Claims Severity Competition, 2nd Place Winner's Interview, https://blog.kaggle.com/2017/02/27/allstate-claims-severity-competition-2nd-place-winners-interview-alexey-noskov/"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          model = TransformedTargetRegressor(make_model(task), func=np.sqrt, inverse_func=np.square)
          return suit_target(model, y, task).fit(add_features(X), y)
- id: tweedie-loss
  title: Use the Tweedie loss for a target with many zeros
  needs: [skewed]
  text: >-
    Claims, spending and symptom scores are often exactly zero, with a long tail above. Boost with the
    Tweedie loss, which expects that shape, predicts the mean and never goes below zero. Its power runs
    from 1, for counts, towards 2, for amounts with few zeros. A negative target is an error. Seventh
    place in Kaggle's Child Mind Institute contest on internet use trained LightGBM with this loss, and
    marks that as one of three important choices.
  source: "Private 7th place solution, Child Mind Institute problematic internet use, https://www.kaggle.com/c/child-mind-institute-problematic-internet-use/discussion/552625"
  examples:
    tabular_regression: |
      def make_model(task):
          booster = LGBMRegressor(
              objective="tweedie", tweedie_variance_power=1.3, n_estimators=300, learning_rate=0.05, verbose=-1
          )
          return tabular_pipeline(make_pipeline(FunctionTransformer(np.asarray), booster))
- id: gate-extreme-rows
  title: Predict extreme targets with a classifier of their own
  needs: [skewed, one_target]
  text: >-
    When a small share of rows has a target far from the rest, train a classifier to spot them and a
    regressor on the ordinary rows alone. Predict the extreme value times its probability, plus the
    regressor's answer times the remainder. Do not threshold the probability, since one confident miss
    is costly under rmse. The winner of Kaggle's Elo merchant contest gained 0.015 in cross-validated
    rmse this way over one regressor on the same features; there the extreme rows had one fixed value.
  source: "My simple trick for this competition, Elo merchant category recommendation, https://www.kaggle.com/c/elo-merchant-category-recommendation/discussion/82036"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          X, far = add_features(X), y > y.quantile(0.97)
          gate = tabular_pipeline(HistGradientBoostingClassifier(learning_rate=0.05, max_depth=4)).fit(X, far)
          usual, extreme = make_model(task).fit(X[~far], y[~far]), y[far].mean()

          def mix(rows):
              chance = gate.predict_proba(rows)[:, 1]
              return chance * extreme + (1 - chance) * usual.predict(rows)

          return SimpleNamespace(predict=mix)
- id: target-per-unit
  title: Predict the target per unit of size
  needs: [numbers]
  kinds: [tabular_regression]
  text: >-
    When the target grows in proportion to one column, such as floor area, duration or population,
    divide it by that column, learn the rate, and multiply the prediction back. Large and small rows
    then teach each other. The divisor must be positive and present, and tiny values give wild rates.
    The winners of Kaggle's ASHRAE energy contest added models of consumption per square foot to their
    ensemble, which improved its score by about 0.002.
  source: "1st Place Solution Team Isamu & Matt, ASHRAE energy prediction, https://www.kaggle.com/c/ashrae-energy-prediction/discussion/124709"
- id: cut-ordered-classes
  title: Treat ordered classes as a number, then cut it
  needs: [one_target]
  kinds: [tabular_classification]
  text: >-
    When the classes are grades or levels of severity, a classifier ignores their order. Regress on the
    level, then search for the cut points that score best on out-of-fold predictions, and give the chosen
    class all the probability. That suits kappa, not log loss, and cuts tuned on few rows are unstable.
    Third place in Kaggle's Child Mind Institute contest on internet use regressed on the score behind
    the levels and tuned cuts over repeated folds, lifting validation kappa from about 0.455 to 0.470.
  source: "Child Mind Institute PIU 3rd Place Solution, https://www.kaggle.com/c/child-mind-institute-problematic-internet-use/discussion/552677"

# Rare classes and probabilities.
- id: favour-rare-classes
  title: Move the decision towards the rare classes
  needs: [imbalanced, balanced_metric, one_target]
  text: >-
    When every class counts equally and the data is imbalanced, the likeliest class is not the best
    answer. Train without class weights, then divide each probability by that class's share of the rows,
    or by its square root for macro F1. On top of class weights it overshoots, and the results are only
    scores. This is the logit adjustment of Menon and others, who ground it in theory and find it
    effective on long-tailed labels; their code tries it on images, not tables.
  source: "Long-tail learning via logit adjustment, https://research.google/pubs/long-tail-learning-via-logit-adjustment"
  examples:
    tabular_classification: |
      def fit(X, y, task):
          model = make_model(task | {"metric": "log_loss"}).fit(add_features(X), y)
          power = 1.0 if task["metric"] == "balanced_accuracy" else 0.5
          weights = y.value_counts().loc[list(model.classes_)].to_numpy() ** -power
          return SimpleNamespace(classes_=model.classes_, predict_proba=lambda rows: model.predict_proba(rows) * weights)
- id: bag-undersamples
  title: Average models that each see a sample of the common class
  needs: [imbalanced, large, one_target]
  text: >-
    On a large, imbalanced data set, most training time goes on easy rows of the common class. Keep
    every row of the rare class, draw a fresh sample of the others for each of several models, and
    average them. The probabilities come out too high for the rare class, which spares AUC but hurts
    log loss and accuracy. The winners of Kaggle's TalkingData click fraud contest discarded about 99.8%
    of the negatives with little loss, and did better by averaging five such samples.
  source: "1st place solution, TalkingData AdTracking fraud detection, https://www.kaggle.com/c/talkingdata-adtracking-fraud-detection/discussion/56475"
  examples:
    tabular_classification: |
      def fit(X, y, task):
          X, most = add_features(X), 3 * y.value_counts().min()
          samples = [y.sample(frac=1, random_state=seed).groupby(y).head(most) for seed in range(5)]
          models = [make_model(task).fit(X.loc[sample.index], sample) for sample in samples]
          return SimpleNamespace(
              classes_=models[0].classes_,
              predict_proba=lambda rows: np.mean([model.predict_proba(rows) for model in models], axis=0),
          )
- id: calibrate
  title: Calibrate the probabilities
  needs: [probability_metric, one_target]
  text: >-
    Log loss punishes confident mistakes, and a model that ranks well can still give distorted
    probabilities. Calibrate the probabilities with a sigmoid fitted to held-out predictions. It
    multiplies the training time, each class needs a row in every inner fold, and a model already
    trained on log loss may gain little. In Caruana and Niculescu-Mizil's comparison on seven problems,
    sigmoid or isotonic calibration took boosted trees and support vector machines from poor
    probabilities to the best.
  source: "Predicting Good Probabilities with Supervised Learning, https://ams.confex.com/ams/Annual2005/techprogram/paper_88928.htm"
  examples:
    tabular_classification: |
      def fit(X, y, task):
          return CalibratedClassifierCV(make_model(task), cv=3).fit(add_features(X), y)

# Ensembles.
- id: average-seeds
  title: Average the same model over several seeds
  text: >-
    When the signal is weak, a model that samples rows or columns gives different answers with each
    seed. Train it several times and average the predictions, which removes that noise and needs no
    tuning. Time and size grow with each copy, and a model without randomness gains nothing. The
    LightGBM model published by the second-placed team in Kaggle's Porto Seguro insurance contest
    averages 80 fits: 16 seeds, each on five folds.
  source: "Porto Seguro 2nd place solution, LightGBM model, https://github.com/xiaozhouwang/kaggle-porto-seguro/blob/HEAD/code/gbm_model291.py"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          copies = [(f"seed{n}", make_model(task | {"seed": task["seed"] + n})) for n in range(4)]
          return suit_target(VotingRegressor(copies), y, task).fit(add_features(X), y)
    tabular_classification: |
      def fit(X, y, task):
          copies = [(f"seed{n}", make_model(task | {"seed": task["seed"] + n})) for n in range(4)]
          return suit_target(VotingClassifier(copies, voting="soft"), y, task).fit(add_features(X), y)
- id: blend-forest
  title: Average the model with extra trees
  text: >-
    Boosting and randomised forests make different mistakes on the same table, so their average is often
    better and steadier than either, above all on noisy data. Train extra trees beside the current
    model and give the stronger one more weight. A partner that is much weaker drags the blend down. The
    winner of Kaggle's Child Mind Institute contest on internet use, who aimed at robustness and also
    credits luck, took a vote of four boosted models and one of extra trees.
  source: "First Place Write-Up, Child Mind Institute problematic internet use, https://www.kaggle.com/c/child-mind-institute-problematic-internet-use/discussion/552638"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          forest = tabular_pipeline(ExtraTreesRegressor(200, min_samples_leaf=2, n_jobs=-1))
          model = VotingRegressor([("main", make_model(task)), ("forest", forest)], weights=[2, 1])
          return suit_target(model, y, task).fit(add_features(X), y)
    tabular_classification: |
      def fit(X, y, task):
          forest = tabular_pipeline(ExtraTreesClassifier(200, min_samples_leaf=3, n_jobs=-1))
          model = VotingClassifier([("main", make_model(task)), ("forest", forest)], voting="soft", weights=[2, 1])
          return suit_target(model, y, task).fit(add_features(X), y)
- id: blend-kernel
  title: Average the model with a kernel machine
  needs: [numbers, not_large]
  text: >-
    Numeric measurements from sensors or experiments tend to vary smoothly together. A support vector
    machine on scaled columns follows such surfaces where trees cut them into boxes, so give it a share
    of the average. Scale a numeric target too. Its time grows with the square of the rows. For fourth
    place in Kaggle's Mechanisms of Action contest it was the weakest of four blended models, yet earned
    a weight of 0.16 beside two neural networks, against XGBoost's 0.01.
  source: "4th Place Solution, Mechanisms of Action, https://www.kaggle.com/c/lish-moa/discussion/200808"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          kernel = tabular_pipeline(TransformedTargetRegressor(SVR(C=3), transformer=StandardScaler()))
          model = VotingRegressor([("main", make_model(task)), ("kernel", kernel)], weights=[2, 1])
          return suit_target(model, y, task).fit(add_features(X), y)
    tabular_classification: |
      def fit(X, y, task):
          kernel = tabular_pipeline(CalibratedClassifierCV(SVC(C=3), cv=3, ensemble=False))
          model = VotingClassifier([("main", make_model(task)), ("kernel", kernel)], voting="soft", weights=[3, 1])
          return suit_target(model, y, task).fit(add_features(X), y)
- id: blend-network
  title: Average boosted trees with a neural network
  text: >-
    With many rows, a neural network errs differently enough from boosted trees to improve the average,
    even when it is weaker alone. Give it scaled numbers and one-hot categories, and stop it early. On
    few rows it is unstable. Third place in Kaggle's Porto Seguro insurance contest was just the average
    of one LightGBM model and one network on nearly the same features; the network also needed one-hot
    copies of the numeric columns that had few distinct values.
  source: "3rd place solution, Porto Seguro safe driver prediction, https://www.kaggle.com/c/porto-seguro-safe-driver-prediction/discussion/44608"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          network = MLPRegressor(hidden_layer_sizes=(128, 64), early_stopping=True, random_state=task["seed"])
          scaled = tabular_pipeline(TransformedTargetRegressor(network, transformer=StandardScaler()))
          model = VotingRegressor([("main", make_model(task)), ("network", scaled)], weights=[2, 1])
          return suit_target(model, y, task).fit(add_features(X), y)
    tabular_classification: |
      def fit(X, y, task):
          network = tabular_pipeline(MLPClassifier((128, 64), early_stopping=True, random_state=task["seed"]))
          model = VotingClassifier([("main", make_model(task)), ("network", network)], voting="soft", weights=[2, 1])
          return suit_target(model, y, task).fit(add_features(X), y)
- id: blend-linear
  title: Let a linear model weigh several models
  text: >-
    When unlike models, such as boosting, a forest and a linear one, score about the same, learn the
    blend: fit a penalised linear model to their out-of-fold predictions. Predictions on the training
    rows would reward the model that overfits most. Every inner fold trains each member again, so check
    the budget. The winner of Kaggle Playground S4E5 trained over 30 boosted models on repeated folds
    and blended with ridge, which did a little better than least squares held to positive weights.
  source: "1st place solution, Playground Series S4E5, https://www.kaggle.com/c/playground-series-s4e5/discussion/509043"
  examples:
    tabular_regression: |
      def fit(X, y, task):
          forest = tabular_pipeline(ExtraTreesRegressor(50, min_samples_leaf=2, n_jobs=-1))
          linear = tabular_pipeline(RidgeCV(alphas=[0.1, 1, 10, 100]))
          members = [("main", make_model(task)), ("forest", forest), ("linear", linear)]
          model = StackingRegressor(members, RidgeCV(), cv=KFold(3, shuffle=True, random_state=task["seed"]))
          return suit_target(model, y, task).fit(add_features(X), y)
    tabular_classification: |
      def fit(X, y, task):
          forest = tabular_pipeline(ExtraTreesClassifier(50, min_samples_leaf=3, n_jobs=-1))
          linear = tabular_pipeline(LogisticRegression(max_iter=1000))
          members = [("main", make_model(task)), ("forest", forest), ("linear", linear)]
          weights = "balanced" if task["metric"] in ("balanced_accuracy", "f1_macro") else None
          model = StackingClassifier(members, LogisticRegression(class_weight=weights), cv=3)
          return suit_target(model, y, task).fit(add_features(X), y)
