"""The shop: orders, what each incoming Nimiq payment turns out to be, and refunds."""
