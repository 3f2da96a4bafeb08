"""Never run: mypy checks that both clients have the types that their users expect."""

from typing import assert_type

import pannier


async def check(client: pannier.Client, later: pannier.AsyncClient) -> None:
    assert_type(client.usage(), pannier.Usage)
    assert_type(await later.usage(), pannier.Usage)
    assert_type(client.for_session("other").tools(strict=True), list[pannier.Tool])
    assert_type(await later.stow(b"{}"), bytes)
    assert_type(pannier.AsyncClient.local("demo", retries=1), pannier.AsyncClient)

    # Strict mypy fails on a comment below if its line has no error.
    client.link("id", max_side="large")  # type: ignore[arg-type]
    client.restore({}, "antropic")  # type: ignore[arg-type]
    pannier.Transport(later, "openai")  # type: ignore[arg-type]
