"""The syntaxes that records are written in.

To add one, write a function that yields `objects.Found` for `objects.read_objects`, as `parquet`
does. Then recognise the syntax: a text in `detect`, and a binary file in `readers.parts`.
"""
