"""
Decides which figures a loss could have biased, so that they are withheld.

docs/withholding.md has the rules.
"""
