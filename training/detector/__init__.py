"""Trains the Detector that `detect` uses by default: one adapter, with a head for each task.

    RESEARCH_DATA_DIR=DIR .venv/bin/python -m training.detector WORK
    cp WORK/detector.safetensors processors/flagging/data/

written.tsv holds invented posts, written and labelled by a model. The public sets come mostly from
forums that are hostile to women, so they lack everyday sexism and innocent talk about gender.
"""
