"""Money that came in, after it is booked: listing it, finding its owner late, and sending it back."""
