"""The default learner: stepwise regression by description length, and distillation from an ensemble.

`learner` has the learner. Other learners use `candidates` and `ensemble`; `search` and `basis` fit any sparse formula.
"""
