"""What each platform's and collector's records mean.

To add a collector, add a map to `readers/field_maps.toml`. A format that needs more than names,
such as a stream of events, gets a function that makes a `posts.Draft` of a record, which
`records._event_reader` returns for the keys that mark it. `posts.finish` then checks every draft,
so a reader parses no date and cleans no id.
"""
