"""Typical imbalanced-learn programs run once the lines that name that library's objects are changed."""

import re

import pytest

from tests.helpers import ROOT

# A line that starts with "-" is imbalanced-learn's alone, and one with "+" is ours.
PROGRAMS = {
    "SMOTE-NC under a grid search": """
 import numpy as np
 import pandas as pd
 from sklearn.compose import ColumnTransformer
 from sklearn.linear_model import LogisticRegression
 from sklearn.model_selection import GridSearchCV
 from sklearn.preprocessing import OneHotEncoder, StandardScaler
-from imblearn.over_sampling import SMOTENC
-from imblearn.pipeline import make_pipeline
+from sklearn.pipeline import make_pipeline
+from polars_imb.model import ResampledClassifier, Sampler
 rng = np.random.default_rng(0)
 X = pd.DataFrame({"age": rng.normal(40, 9, 600), "plan": rng.choice(["a", "b"], 600), "area": [11, 50] * 300})
 y = (X["age"] + 9 * (X["plan"] == "a") + rng.normal(0, 4, 600) > 57).map({False: "stays", True: "leaves"})
 encode = ColumnTransformer([("n", StandardScaler(), ["age"]), ("c", OneHotEncoder(), ["plan", "area"])])
-model = make_pipeline(SMOTENC([1, 2], random_state=0), encode, LogisticRegression())
-grid = {"smotenc__k_neighbors": [3, 5], "logisticregression__tol": [0.001, 0.0001]}
+model = ResampledClassifier(make_pipeline(encode, LogisticRegression()), Sampler("smote", categorical=[1, 2], seed=0))
+grid = {"samplers__k": [3, 5], "estimator__logisticregression__tol": [0.001, 0.0001]}
 score = GridSearchCV(model, grid, scoring="balanced_accuracy", cv=3, error_score="raise").fit(X, y).best_score_
""",
    "TF-IDF with over-sampling": """
 import numpy as np
 from sklearn.feature_extraction.text import TfidfVectorizer
 from sklearn.metrics import balanced_accuracy_score
 from sklearn.naive_bayes import MultinomialNB
-from imblearn.over_sampling import SMOTE
+from polars_imb.model import Sampler
 rng = np.random.default_rng(0)
 y = rng.random(1600) < 0.08
 texts = [" ".join(f"word{n}" for n in rng.integers(30 * spam, 100 + 30 * spam, 20)) for spam in y]
 tfidf = TfidfVectorizer().fit(texts[:800])
-X_more, y_more = SMOTE(random_state=0).fit_resample(tfidf.transform(texts[:800]), y[:800])
+X_more, y_more = Sampler("smote", random_state=0).fit_resample(tfidf.transform(texts[:800]), y[:800])
 score = balanced_accuracy_score(y[800:], MultinomialNB().fit(X_more, y_more).predict(tfidf.transform(texts[800:])))
""",
    "a balanced forest with a report": """
 from sklearn.datasets import make_classification
 from sklearn.model_selection import train_test_split
-from imblearn.ensemble import BalancedRandomForestClassifier
-from imblearn.metrics import classification_report_imbalanced, geometric_mean_score
+import polars as pl
+from polars_imb.model import BalancedRandomForestClassifier
 X, y = make_classification(3000, weights=[0.93], class_sep=1.5, random_state=0)
 X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
 forest = BalancedRandomForestClassifier(n_estimators=30, max_depth=6, n_jobs=2, random_state=0).fit(X_train, y_train)
 predicted = forest.predict(X_test)
 print(forest.feature_importances_.argsort())
-print(classification_report_imbalanced(y_test, predicted))
-score = geometric_mean_score(y_test, predicted)
+print(pl.DataFrame({"y": y_test, "p": predicted}).imb.report("y", "p"))
+score = pl.DataFrame({"y": y_test, "p": predicted}).imb.metrics("y", "p")["gmean"].item()
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_scores_as_well_after_the_move(name):
    theirs, ours = {}, {}
    for sign, names in [("-", theirs), ("+", ours)]:
        exec("\n".join(line[1:] for line in PROGRAMS[name].splitlines() if line[:1] in (" ", sign)), names)
    assert ours["score"] > max(0.8, theirs["score"] - 0.03)


def test_the_migration_guide_has_no_dead_ends():
    text = (ROOT / "docs" / "migration.md").read_text(encoding="utf-8").partition("## Where results differ")[0]
    assert not re.findall(r"(?m)^\|.*\b(none|nearest)\b.*", text)
