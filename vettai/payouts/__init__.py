"""The one money path: payouts, the slots that carry them, and the attempts signed for each slot."""
