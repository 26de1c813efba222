"""The files in a study's folder that are derived from its journal."""
