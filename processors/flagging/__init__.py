"""Flags biased texts: a Reader comments, a Selector keeps what helps, a Detector judges."""
