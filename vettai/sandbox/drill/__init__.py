"""`vettai drill`: tries hard to make the service pay twice, lose money or stall, and then asks the chains."""
