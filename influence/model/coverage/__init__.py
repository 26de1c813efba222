"""What the runs cover: `measured` configurations, their range (`support`), `neighbours` and `failure_patterns`."""
