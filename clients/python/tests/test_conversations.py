"""What a whole conversation needs of both clients: cuts, forks, export and erasure."""

import asyncio
import io
import json
import re
import uuid
import zipfile

import httpx2
import pytest
from conftest import LOG, b64, fails_with, photo_message, png

import pannier
from pannier import Code


def exchange(id, output, tool="build"):
    call = {"type": "tool_use", "id": id, "name": tool, "input": {}}
    result = {"type": "tool_result", "tool_use_id": id, "content": output}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def locator_in(value):
    return re.search(r"spill://[\w.-]+/[0-9a-f]{64}", json.dumps(value))[0]


def test_stow_keeps_the_results_that_it_is_told_to(client):
    history = exchange("a", LOG, "read") + exchange("b", LOG) + exchange("c", LOG[:9000])
    assert client.stow(history, keep_tools=["other", "read"], keep_calls=["b"]) == history
    assert "spill://" in str(client.stow(history[4:], threshold=8000))
    for mistake in {"keep_tools": "read"}, {"keepTools": ["read"]}:
        with pytest.raises(TypeError):
            client.stow(history, **mistake)


def test_a_result_that_is_cut_is_found_by_a_search_of_the_session(connect):
    changes = []
    client = connect(on_change=changes.append)
    history = [{"role": "user", "content": "Go."}]
    for n in range(40):
        history += exchange(f"call{n}", f"finding {n};\n" + LOG[:3000])
    sent = client.restore(history, {"preset": "anthropic", "resultTokens": 5000})
    assert {change.action for change in changes} == {"cut", "counted"}
    assert sent[-20:] == history[-20:] and all(change.is_routine for change in changes)
    assert 5000 < max(change.tokens or 0 for change in changes) < 30_000
    assert client.read(locator_in(sent[2])).decode() == "finding 0;\n" + LOG[:3000]
    assert "finding 3;" in client.call_tool("grep_spill", {"pattern": "finding 3;"}).text


def test_a_text_that_lost_characters_is_not_routine(connect):
    changes = []
    source = {"type": "base64", "media_type": "text/plain", "data": b64("café".encode("latin-1"))}
    message = {"role": "user", "content": [{"type": "document", "source": source}]}
    connect(on_change=changes.append).restore([message], "anthropic")
    assert [(change.action, change.is_routine) for change in changes] == [("converted", False)]


def test_a_plain_restore_can_go_on_past_what_is_gone(connect):
    changes = []
    client = connect(on_change=changes.append)
    messages = [photo_message(b64(png(side, side))) for side in (5, 6)]
    stowed = client.stow(messages)
    client.erase(gone := changes[0].id)
    with fails_with(Code.ATTACHMENT_NOT_FOUND):
        client.restore(stowed)
    assert client.restore(stowed, allow_missing=True) == [stowed[0], messages[1]]
    assert (changes[-1].action, changes[-1].id) == ("missing", gone)


def test_a_parent_adopts_what_its_sub_agent_hands_back(connect):
    parent, child = connect("parent"), connect("child")
    photo = photo_message(b64(png(30, 20)))
    answer = child.stow([photo, *exchange("a", LOG)])
    with fails_with(Code.SPILL_FORBIDDEN) as raised:
        parent.adopt(answer)
    assert [failure.item for failure in raised.value.failures] == [locator_in(answer)]
    assert parent.adopt(answer, sources=["child"]) == pannier.Adopted(1, 1, [])

    child.erase_session()
    assert child.attachments() == child.spills() == []
    assert parent.restore(answer)[0] == photo
    assert parent.read(locator_in(answer)).decode() == LOG
    [attachment], [spill] = parent.attachments(), parent.spills()
    assert (parent.read(attachment.item), parent.read(spill.item)) == (png(30, 20), LOG.encode())


def test_a_shared_attachment_outlasts_the_session(client):
    [shared], [own] = client.attach(png(5, 5), shared=True), client.attach(png(6, 6))
    client.erase_session()
    assert client.read(shared.id)
    with fails_with(Code.ATTACHMENT_NOT_FOUND):
        client.read(own.id)


def test_many_links_are_signed_at_once(client):
    images = [png(5, 5), png(6, 6)]
    links = client.links(*(attachment.id for attachment in client.attach(*images)), ttl=600)
    assert [httpx2.get(link.url).content for link in links] == images


def download(client, method):
    async def later():
        return b"".join([chunk async for chunk in getattr(client, method)()])

    is_async = isinstance(client, pannier.AsyncClient)
    return asyncio.run(later()) if is_async else b"".join(getattr(client, method)())


@pytest.mark.parametrize("kind", [pannier.Client, pannier.AsyncClient])
def test_an_export_is_a_zip_of_ordinary_files(kind, mock):
    tenant = str(uuid.uuid4())
    pannier.Client("one", tenant=tenant).attach(png(5, 5))
    pannier.Client("two", tenant=tenant).offload(LOG)
    for method, wanted in ("export", [png(5, 5)]), ("export_tenant", [png(5, 5), LOG.encode()]):
        files = zipfile.ZipFile(io.BytesIO(download(kind("one", tenant=tenant), method)))
        assert [files.read(name) for name in files.namelist() if name != "index.json"] == wanted

    with fails_with(Code.UNAUTHORIZED):
        download(kind("one", secret="wrong" * 8), "export")
    with fails_with(Code.UNREACHABLE):
        download(kind("one", url=mock((200, b"PK", {"Content-Length": "9"})).url), "export")
