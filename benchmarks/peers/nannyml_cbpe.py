"""
NannyML's CBPE on the census data in its wheel. It runs in an environment of its own.

Usage: nannyml_cbpe.py WINDOW OUTPUT.npz. The output has the data, and CBPE's estimates for each window.
"""

import os
import sys

import numpy as np

os.environ["NML_DISABLE_USAGE_LOGGING"] = "1"  # or importing it sends usage reports

import nannyml

window, output = int(sys.argv[1]), sys.argv[2]
reference, analysis, targets = nannyml.load_us_census_ma_employment_data()
columns = {"y_pred_proba": "predicted_probability", "y_pred": "prediction", "y_true": "employed"}
rates = ["precision", "recall"]
estimator = nannyml.CBPE(metrics=rates, chunk_size=window, problem_type="classification_binary", **columns)
estimated = estimator.fit(reference).estimate(analysis).filter(period="analysis").to_df()
np.savez(
    output,
    reference_rows=len(reference),
    score=np.concatenate([reference.predicted_probability, analysis.predicted_probability]),
    predicted=np.concatenate([reference.prediction, analysis.prediction]),
    actual=np.concatenate([reference.employed, targets.employed]),
    **{rate: estimated[rate]["value"].to_numpy() for rate in rates},
)
