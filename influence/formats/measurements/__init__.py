"""Measurements in other tools' formats. Each reader is a module with `recognises(source)` and `read(source)`."""
