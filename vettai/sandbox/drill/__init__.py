"""`vettai drill`: runs the service under kills and faults, then audits its database against the chains."""
