"""The event feed, pushed to the backend at least once and signed by the Standard Webhooks scheme."""
