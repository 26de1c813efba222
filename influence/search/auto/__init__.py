"""The default strategy: Bayesian optimization with priors that suit the performance of programs.

- `strategy`: `AutoStrategy`; `step`: the choice of the next run; `parameters`: its tuned numbers
- `surrogate`: the Gaussian process of a metric, on the axes of `coordinates`
- `acquisition`: expected improvement, and the probabilities of success and of keeping the bounds
- `hypervolume`: the acquisition function for several objectives
- `prior`: where optima tend to lie; `transfer`: runs that earlier studies choose, each being a `source`
"""
