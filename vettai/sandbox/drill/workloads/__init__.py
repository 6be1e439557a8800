"""Each workload drives one feature through the API, and audits what is particular to that feature."""
