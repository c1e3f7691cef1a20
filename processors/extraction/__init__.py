"""From a sentence to its statements: prose, gate, parse, clauses."""
