"""How votes count: weights, age, default votes, equal say and confidence."""
