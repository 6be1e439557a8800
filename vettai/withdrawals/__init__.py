"""Users' own money on its way in and out: sign-in, deposits, withdrawals and conversions."""
