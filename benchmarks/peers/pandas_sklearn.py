"""A CSV file scored with pandas and scikit-learn: python -m benchmarks.peers.pandas_sklearn FILE [scores]"""

import json
import sys

import pandas as pd
from sklearn import metrics


def main() -> None:
    scored = "scores" in sys.argv[2:]
    columns = ["model", "version", "label", "prediction"] + ["score"] * scored
    results = []
    for (model, version), rows in pd.read_csv(sys.argv[1], usecols=columns).groupby(["model", "version"]):
        label, prediction = rows["label"], rows["prediction"]
        tn, fp, fn, tp = metrics.confusion_matrix(label, prediction).ravel().tolist()
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(
            label, prediction, average="binary"
        )
        result = {"model": model, "version": str(version), "precision": precision, "recall": recall, "f1": f1}
        result |= {"true_positives": tp, "false_positives": fp, "false_negatives": fn, "true_negatives": tn}
        result["accuracy"] = metrics.accuracy_score(label, prediction)
        if scored:
            result["roc_auc"] = metrics.roc_auc_score(label, rows["score"])
        results.append(result)
    print(json.dumps({"results": results}))


if __name__ == "__main__":
    main()
