"""CSV, JSON Lines and Parquet files, as the same raw batches that Kafka records become."""
