"""Asks the drafting model. Its replies are stored, so a rerun goes on where the last one stopped."""

import asyncio
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from evalsieve.answer import Answer
from evalsieve.digest import digest
from evalsieve.errors import MalformedOutput, Truncated
from evalsieve.plan.generate.drafts import DraftForm
from evalsieve.project.renderer import map_strings
from evalsieve.providers.config import Model
from evalsieve.sampling.session import Session


class Drafter:
    def __init__(self, session: Session, model: Model) -> None:
        self._session, self.client = session, session.clients[model]
        self._is_cost_known = False
        self._first_call = asyncio.Lock()

    async def ask(self, form: DraftForm, setbacks: Sequence[str]) -> Answer:
        """Raises `Rejected` if the provider will not take this request, as it may not for one instruction."""
        session, store = self._session, self._session.sampler.store
        messages, schema = map_strings(form.messages(setbacks), session.redact.error), form.schema()
        key = digest("draft", self.client.identity, messages, schema)
        if not session.options.fresh and (stored := store.read("memos", key, Answer)):
            session.budget.count_reused(stored[0])
            return stored[0]
        # Under a cap the first call runs alone: it may cost far more than the target's calls before it.
        is_first = session.budget.is_capped and not self._is_cost_known
        async with self._first_call if is_first else nullcontext():
            try:
                reply = await session.budget.pay(
                    partial(self.client.complete_json, messages, schema), source=self.client
                )
            except Truncated:
                return Answer("", finish="length")
            except MalformedOutput:
                return Answer("")
        self._is_cost_known, reply.requests = True, ()
        store.put("memos", key, reply)
        await session.sampler.commit()
        return reply
