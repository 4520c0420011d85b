"""Cohorts: the predictions of each span of time, their labels so far, and how late those came."""
