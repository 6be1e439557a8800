"""What a game pays its players for: claims under budgets, the stake quest and the weekly ladder."""
