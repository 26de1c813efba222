"""Every parser, by the name of its row in the report."""

from fuzzing import measurements, replies, spaces, stored, typed

TARGETS = measurements.TARGETS | spaces.TARGETS | typed.TARGETS | replies.TARGETS | stored.TARGETS
