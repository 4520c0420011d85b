"""What every scenario needs: events, topics, measured processes and tables."""
