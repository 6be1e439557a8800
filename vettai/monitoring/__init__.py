"""The figures behind the console's overview and the metrics."""
