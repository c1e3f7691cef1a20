"""Sentiment scorers: our own model, any hub classifier, VADER and SnowNLP."""
