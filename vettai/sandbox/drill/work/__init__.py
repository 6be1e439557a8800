"""The mixed workload. Each kind of work drives one feature through the API, and audits what is particular to it."""
