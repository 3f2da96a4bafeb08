"""Both clients against a real service."""

import asyncio
import json
import os
import pickle
import re
import subprocess
import sys
import typing
from pathlib import Path

import httpx2
import pytest
from conftest import LOG, b64, fails_with, photo_message, png

import pannier
from pannier import Code

REPOSITORY = Path(__file__).parents[3]
WRITE_LOG = [sys.executable, "-c", "print('x' * 300_000)"]


def test_ids_map_as_the_shared_vectors_say():
    vectors = json.loads((REPOSITORY / "testdata/ids.json").read_bytes())["vectors"]
    assert vectors
    for v in filter(lambda v: v["id"], vectors):
        assert (pannier.tenant(v["id"]), pannier.namespace(v["id"])) == (
            v["tenant"],
            v["namespace"],
        )


@pytest.mark.parametrize("id", [None, ""])
def test_an_id_that_is_given_and_empty_is_refused_at_once(id):
    root = pannier.Client()
    for make in (
        lambda: pannier.Client("s", tenant=id),
        lambda: pannier.AsyncClient("s", ancestors=[id]),
        lambda: pannier.Client(id).usage(),
        lambda: root.for_session(id),
        lambda: root.for_session("s", tenant=id),
        lambda: pannier.mint_token("secret", id),
        lambda: pannier.mint_token("secret", "s", tenant=id),
        lambda: pannier.Client("s", token=""),
    ):
        with pytest.raises(ValueError, match=r"empty|no session"):
            make()


@pytest.mark.parametrize("value", ["", "acme"])
def test_the_commands_variable_never_leaves_a_client_in_the_shared_tenant(monkeypatch, value):
    monkeypatch.setenv("PANNIER_TENANT", value)
    root = pannier.Client("s")
    for call in root.usage, root.erase_tenant, root.for_session("t").attachments:
        with pytest.raises(ValueError, match="PANNIER_TENANT"):
            call()
    token = pannier.mint_token(os.environ["PANNIER_SECRET"], "s", tenant="unused")
    for client in root.for_session("t", tenant="unused"), root.for_session("t", token=token):
        assert client.usage().objects == 0


def test_text_is_attached_with_its_type(client):
    with fails_with(Code.ATTACHMENT_UNSUPPORTED_TYPE):
        client.attach(("a.csv", b"a,b\n"))
    [table] = client.attach(("a.csv", "é,b\n".encode("latin1"), "text/csv; charset=latin1"))
    assert (table.media_type, client.read(table.id).decode()) == ("text/csv", "é,b\n")


def test_the_guide_names_each_function_and_method():
    guide = (REPOSITORY / "docs/python.md").read_text()
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", guide, re.DOTALL))
    functions = [name for name in pannier.__all__ if name.islower()]
    methods = [name for name in dir(pannier.Client) if not name.startswith("_")]
    assert {*functions, *methods} - set(re.findall(r"\w+", code)) == {"close"}  # "with" calls it.


def test_codes_and_presets_are_those_of_the_service():
    documented = set(re.findall(r"`([A-Z_]+)`", (REPOSITORY / "docs/errors.md").read_text()))
    assert set(Code) == documented - {"ATTACHMENT_UNREADABLE", "IO_FAILED"}  # These are local.
    schemas = httpx2.get(os.environ["PANNIER_URL"] + "/openapi.json").json()["components"][
        "schemas"
    ]
    presets = typing.get_args(typing.get_args(pannier.Profile)[0])
    assert set(presets) == set(schemas["Profile"]["oneOf"][0]["enum"])


@pytest.mark.parametrize("form", [lambda m: m, json.dumps, lambda m: json.dumps(m).encode()])
def test_a_document_comes_back_in_its_own_form(client, form):
    message = photo_message(b64(png(30, 20))) | {"id": 2**63 + 1, "note": "é 😀 \udc80"}
    stowed = client.stow(form(message))
    assert type(stowed) is type(form(message))
    assert "attachment://sha256/" in str(stowed)
    assert client.restore(stowed) == form(message)


def test_changes_are_reported(connect, caplog):
    changes = []
    client = connect(on_change=changes.append)
    result = {"role": "tool", "tool_call_id": "a", "content": LOG}
    assert client.stow(result, keep_text=True) == result
    stowed = client.stow([photo_message(b64(png(300, 20))), result])
    client.restore(stowed, {"preset": "anthropic", "maxSide": 100})
    assert [change.action for change in changes] == ["stowed", "spilled", "converted"]
    assert client.read(changes[1].locator).decode() == LOG

    connect().stow(photo_message(b64(png(30, 20)[:40])))
    assert [(r.name, r.levelname) for r in caplog.records] == [("pannier", "WARNING")]


def test_on_change_may_raise(connect):
    def refuse(change):
        raise ValueError(change.action)

    with pytest.raises(ValueError, match="inline"):
        connect(on_change=refuse).stow(photo_message("not an image"))


def test_only_long_output_is_saved(client):
    assert client.offload("short é") == pannier.Offloaded("short é", 8)
    assert client.offload(iter([])) == pannier.Offloaded("", 0)
    assert client.offload("日本".encode("shift_jis"), charset="shift_jis").preview == "日本"
    assert client.read(client.offload("short", always=True).locator) == b"short"
    data = LOG.encode()
    for output in LOG, data, bytearray(data), memoryview(data), iter([LOG[:9], "", data[9:]]):
        saved = client.offload(output)
        assert saved.locator in saved.preview
        assert (saved.lines, client.read(saved.locator).decode()) == (20_001, LOG)


def test_a_process_is_offloaded_as_it_runs():
    async def later():
        async with pannier.AsyncClient("s") as client:
            process = await asyncio.create_subprocess_exec(*WRITE_LOG, stdout=subprocess.PIPE)
            saved = await client.offload(process.stdout)
            await process.wait()
            return saved

    for text in False, True:
        with subprocess.Popen(WRITE_LOG, stdout=subprocess.PIPE, text=text) as process:
            assert pannier.Client("s").offload(process.stdout).bytes == 300_001
    assert asyncio.run(later()).bytes == 300_001


@pytest.mark.parametrize("failure", [OSError("disk"), httpx2.ReadError("another download")])
def test_a_stream_that_fails_stores_nothing(client, failure):
    def broken():
        yield LOG
        raise failure

    with pytest.raises(type(failure)):
        client.offload(broken())
    assert client.usage().objects == 0


def test_an_attachments_life(client, tmp_path):
    image, path = png(300, 200), tmp_path / "shot.jpg"
    path.write_bytes(image)
    first, second, third = client.attach(path, ('é "x".png', image), image)
    assert (first.name, first.media_type, first.width) == ("shot.jpg", "image/png", 300)
    assert second.name.startswith("é ") and first.id == second.id == third.id
    assert client.stow(photo_message(b64(image))) == photo_message(first.reference())
    as_url = {"type": "input_image", "image_url": first.reference(as_url=True)}
    assert client.restore(as_url)["image_url"] == "data:image/png;base64," + b64(image)

    assert httpx2.get(client.link(first.id).url).content == client.read(first.reference()) == image
    [thumbnail] = client.attach(httpx2.get(client.link(first.reference(), max_side=30).url).content)
    assert (thumbnail.width, thumbnail.height) == (30, 20)

    assert client.keep(first.reference(), thumbnail.id) == 2
    assert client.erase(first.id).objects >= 1
    with fails_with(Code.ATTACHMENT_NOT_FOUND) as raised:
        client.keep(first.id, thumbnail.id)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.status, [failure.item for failure in error.failures]) == (404, [first.id])


def test_sessions_and_tenants_are_kept_apart(connect):
    parent, child, other = connect(), connect("child", ancestors=["Thread #1"]), connect("other")
    locator = parent.offload(LOG).locator
    assert child.read(locator)
    with fails_with(Code.SPILL_FORBIDDEN):
        other.read(locator)
    with fails_with(Code.SPILL_NOT_FOUND):
        connect(tenant="another").read(locator)
    with pytest.raises(TypeError):
        connect(ancestors="parent").usage()

    other.offload(LOG)
    assert parent.usage().spills.objects == 2
    assert parent.erase_session().objects == 1
    assert parent.erase_tenant().objects == 1
    assert parent.usage().bytes == 0


def test_a_client_for_another_session_shares_its_connections():
    with pannier.Client() as root:
        with root.for_session("one") as one:
            assert one.offload(LOG).locator.startswith("spill://one/")
        assert root.for_session("two").offload(LOG).locator.startswith("spill://two/")


def test_supplied_tokens(connect, monkeypatch):
    secret = os.environ["PANNIER_SECRET"] + "\n"
    token = pannier.mint_token(secret, "given", tenant="Acme", rights=["write"])
    monkeypatch.delenv("PANNIER_SECRET")
    monkeypatch.setenv("PANNIER_TOKEN", token + "\n")
    for given in None, token, lambda: token:
        with pytest.raises(ValueError, match="not for 'other'"):
            connect(tenant="other", token=given).offload(LOG)
        client = connect(tenant="Acme", token=given)
        assert client.offload(LOG).locator.startswith("spill://given/")
        with fails_with(Code.FORBIDDEN):
            client.usage()
        with pytest.raises(ValueError):
            client.for_session("another")
    with fails_with(Code.UNAUTHORIZED):
        connect(secret="wrong" * 8).usage()

    async def fetch():
        return token

    assert asyncio.run(pannier.AsyncClient(token=fetch).offload("x")).preview == "x"


def test_the_models_tools(client):
    assert {"grep_spill", "read_spill"} <= {tool.name for tool in client.tools()}
    strict = client.tools(strict=True)[0]
    assert strict.for_anthropic()["strict"] and strict.for_openai_chat()["function"]["strict"]
    assert set(strict.input_schema["required"]) == set(strict.input_schema["properties"])
    arguments = {"locator": client.offload(LOG).locator, "pattern": "error:"}
    for given in arguments, json.dumps(arguments):
        assert "error: é" in client.call_tool("grep_spill", given).text
    assert client.call_tool("grep_spill", "{not JSON").is_error
    for name in "nothing", "../stow", "grep_spill?x":
        with fails_with(Code.UNKNOWN_ROUTE):
            client.call_tool(name, {})


def test_bad_input_is_refused(client):
    locator = client.offload(LOG).locator
    for item in locator.rpartition("/")[0], locator + "/..", locator + "\n":
        with fails_with(Code.SPILL_BAD_LOCATOR):
            client.erase(item)
    assert client.read(locator)
    with fails_with(Code.ATTACHMENT_UNSUPPORTED_TYPE):
        client.attach(b"no image")
    with fails_with(Code.MESSAGE_INVALID):
        client.stow("not JSON")
    with pytest.raises(TypeError, match="Path"):
        client.attach("shot.png")
    with pytest.raises(TypeError, match="base64"):
        client.stow(photo_message(png(1, 1)))
