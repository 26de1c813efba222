"""The journal: every trial of a study, on the disk before the study goes on."""
