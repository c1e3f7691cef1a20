"""Help with choosing concepts and their words. Neither command uses a store."""
