"""A small network for a table, by way of scikit-learn, and then without it."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import evoframe as ef
from evoframe.sklearn import EvoClassifier

table = load_breast_cancer(as_frame=True)
X, X_test, y, y_test = train_test_split(table.data, table.target_names[table.target], random_state=0)

model = EvoClassifier(random_state=0).fit(X, y)
print(f"{model.score(X_test, y_test):.1%} of the test rows are right, with {model.network_}")

model.network_.save("model.json")
print(ef.Network.load("model.json").predict(X_test[:3]))
