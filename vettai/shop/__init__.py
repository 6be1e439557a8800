"""The shop: orders, and what each incoming Nimiq payment turns out to be."""
