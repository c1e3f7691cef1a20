"""Finds concepts with no word list, and shows what a list matches. See docs/discovery.md.

`tokens` numbers a corpus's words, `terms` finds the names and noun phrases among them,
`spellings` joins those into concepts, and `exemplars` proposes their instances. `sampling` scores
some mentions of each, and `ranking` picks and tests.
`concordance` describes a listed word's statements.
"""
