"""A FastAPI app whose uvicorn workers share one mailbox. Each serves mail, and asks a colleague for requests.

Run: pip install fastapi uvicorn
     agentpost profile-register shop && agentpost profile-register translator
     agentpost work translator -- tr a-z A-Z &
     uvicorn --app-dir examples fastapi_app:app --workers 3
Then open /shout?text=hello, or run: agentpost ask translator shop --data '{"items": 3}' --wait 10
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

from agentpost import AgentChannel, AgentRuntime, Letter


class Order(BaseModel):
    items: int


class Quote(BaseModel):
    cents: int


async def quote(letter: Letter) -> Quote:
    return Quote(cents=250 * letter.data_as(Order).items)


@asynccontextmanager
async def serving_mail(_: FastAPI) -> AsyncIterator[None]:
    # Closing the runtime ends `serve`, and the task group then waits for the running handlers.
    async with asyncio.TaskGroup() as tasks, AgentRuntime("shop", shared=True) as runtime:
        tasks.create_task(runtime.serve(quote, concurrency=10))
        yield


app = FastAPI(lifespan=serving_mail)


@app.get("/shout")
async def shout(text: str) -> str:
    panel = await AgentChannel("shop").ask_async("translator", text, timeout=30, expires=30)
    if not panel.complete:
        raise HTTPException(504, panel.why_incomplete())
    return panel.answer.body
