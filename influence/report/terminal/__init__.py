"""What the commands print, as text and for `--json`: one file for each command."""
