"""Trains the default scorer's two models. docs/method.md describes the scorer and its data.
`detector` trains the model of `detect`, and `refusals` the classifier of `audit`.

With RESEARCH_DATA_DIR set, run these in order. Each training takes one or two hours on two cores.

    python -m training.train sentiment WORK1
    cp WORK1/adapter-12.safetensors processors/scorers/sentiment.safetensors
    python -m training.calibrate
    python -m training.train attitude WORK2 --start processors/scorers/sentiment.safetensors
    cp WORK2/adapter-8.safetensors training/teacher.safetensors
    python -m training.distil WORK3
    cp WORK3/attitude.safetensors processors/scorers/attitude.safetensors

`train` writes an adapter for each depth, and prints its macro recall on texts that were set aside.
The depths were chosen by that figure; in a shorter trial a ninth layer gained the teacher nothing.
The attitude model scores ten times as many statements as the other, so `distil` then prunes it.

mentions.tsv holds no text: only a corpus, a post's hash, a span, and a model-labelled grade from
-2 to 2.
"""
