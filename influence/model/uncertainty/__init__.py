"""How far to trust a model: `cross_validation`, prediction `intervals`, `inference` on terms, `diagnosis`."""
