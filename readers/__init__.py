"""Turns files and Kafka records into posts.

A file goes through three layers, each of which recognises its input by content:

    archives/    compression, tar and zip      bytes   -> the files within them
    formats/     CSV, JSON, xlsx and others    a file  -> records, which are dicts
    platforms/   Twitter, Weibo and others     records -> posts, deletions and gaps

Start at `inputs.Inputs` for files, at `message.read_message` for a Kafka record, and at
`platforms.records.Interpreter` for records that are already parsed. `parts` takes a file through
the layers. A record that cannot be read is refused, with a reason from `refusals`, and costs no
other record.

To accept another name for a column, add it to `field_maps.toml`. To add a syntax or a platform,
see the docstrings of `formats` and `platforms`. A change to what a file reads as must also raise
the backfill's `READING_VERSION`.
"""
