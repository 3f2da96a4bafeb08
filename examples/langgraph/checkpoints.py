"""LangGraph's in-memory checkpointer, with a thread's newest checkpoint kept in a file.

So the example needs no database. A real host uses SqliteSaver or PostgresSaver,
which also keep the checkpoints of earlier steps.
"""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver


@contextmanager
def saved_in(path: Path, config: RunnableConfig) -> Iterator[InMemorySaver]:
    saver = InMemorySaver()
    if path.exists():
        saved = pickle.loads(path.read_bytes())
        versions = saved.checkpoint["channel_versions"]
        saver.put(saved.config, saved.checkpoint, saved.metadata, versions)
    yield saver
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(pickle.dumps(saver.get_tuple(config)))
