import json

import pytest

from biaswatch.processors.core.records import Deletion
from biaswatch.readers.inputs import Inputs
from biaswatch.readers.options import ReadOptions

from ..packing import read, story, tarred, zipped

LONG = "Roses & lilies are lovely, see https://t.co/abc " + "and more " * 40 + "to the end."
CLIPPED = "@bo " + LONG[:200].replace("&", "&amp;") + "… https://t.co/xyz"


def script(kind, *elements):
    return f"window.YTD.{kind}.part0 = {json.dumps(elements, indent=2)}"


def tweet(number, text):
    when = "Sun Mar 14 15:09:26 +0000 2021"
    return {"tweet": {"id_str": str(number), "created_at": when, "full_text": text}}


def note(text, when="2021-03-14T15:09:26.000Z"):
    return {"noteTweet": {"createdAt": when, "core": {"text": text}}}


FILES = {
    "data/account.js": script("account", {"account": {"accountId": "77"}}),
    "Your archive.html": "<html></html>",
    "assets/js/main.js": "var a = 1",
    "assets/fonts/list.txt": "These are fonts",
    "data/direct-messages.js": script("direct_messages", {"text": "Private"}),
    "data/direct_messages_media/a.csv": "text\nPrivate\n",
    "data/like.js": script("like", {"like": {"fullText": "Liked"}}),
    "data/note-tweet.js": script("note_tweet", note(LONG), note(LONG + "!", "2022-01-01T00:00Z")),
    "data/tweet-headers.js": script("tweet_headers", {"tweet": {"tweet_id": "1"}}),
    "data/tweets-part1.js": script("tweets", tweet(3, "So it goes…")),
    "data/tweets.js": script("tweets", tweet(1, "One"), tweet(2, CLIPPED)),
}
TEXTS = ["So it goes…", "One", f"@bo {LONG}"]


@pytest.mark.parametrize("piped", [False, True])
def test_only_the_tweets_are_read_whole_and_by_their_account(piped):
    assert story(zipped(FILES), piped=piped) == TEXTS
    assert {post.author for post in read(zipped(FILES), piped=piped)} == {"77"}


def test_an_unpacked_archive_reads_the_same_in_silence(tmp_path, caplog):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(Inputs([tmp_path], ReadOptions()).posts()) == read(zipped(FILES))
    assert "left out" not in caplog.text


def test_notes_that_come_last_are_used_in_a_zip_and_fail_a_tar():
    data = zipped(dict(reversed(FILES.items())))
    assert sorted(story(data)) == sorted(TEXTS)
    told = story(tarred(dict(reversed(FILES.items()))))
    assert "failed data/note-tweet.js" in told
    assert "Private" not in told


def test_the_archive_stands_for_an_account_that_it_does_not_name():
    files = {"data/tweet.js": script("tweet", tweet(1, "One")["tweet"]) + ";"}
    files["data/deleted-tweets.js"] = script("deleted_tweets", tweet(2, "Two"))
    post, deletion = read(zipped(files), name="ann.zip")
    assert (post.author, deletion) == ("ann", Deletion("twitter", "2"))


def test_the_oldest_scripts_are_read_and_likes_are_not():
    old = [{"id_str": "1", "text": "One", "created_at": "2013-01-02 03:04:05 +0000"}]
    assert story(f"Grailbird.data.tweets_2013_01 = \n {json.dumps(old)}") == ["One"]
    assert story(FILES["data/like.js"], name="like.js") == ["left out"]
