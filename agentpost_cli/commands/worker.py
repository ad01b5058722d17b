"""`agentpost work`: serve an agent's mail with any command."""

import json
import os
from functools import partial

import agentpost
from agentpost.inputs import parse_data
from agentpost.system import find_program, on_stop_signal, runnable
from agentpost_cli.frame import Call, argument, command, duration
from agentpost_cli.output import note


@command(
    argument("agent", metavar="AGENT", help="whose mail to serve"),
    argument("words", nargs="+", metavar="COMMAND", help="after --: the program and its arguments"),
    argument("--concurrency", type=int, default=1, metavar="N", help="how many run at once (default: 1)"),
    argument("--retries", type=int, default=0, metavar="N", help="try a failed letter N more times"),
    argument("--timeout", type=duration, metavar="DURATION", help="end a run after this long, such as 10m"),
    argument(
        "--input",
        choices=("text", "json", "prompt"),
        default="text",
        help="the letter's text (default), the whole letter as JSON, or the letter quoted for a model",
    ),
    argument("--output", choices=("text", "json"), default="text", help="json sends the output as data"),
    examples="""
        agentpost work shouter -- tr a-z A-Z
        agentpost work builder --concurrency 4 --retries 2 --timeout 10m --output json -- ./build.py
        agentpost work reviewer --input prompt -- claude -p
    """,
)
def work(call: Call) -> None:
    """It starts COMMAND for each letter, with the letter on its standard input and no shell between.
    What it prints is the reply, and a failure is an error reply. Several workers of one agent form a pool.
    """
    import anyio

    if call.directory.is_humans(call.agent):  # The command may be a model.
        raise agentpost.IdentityMismatch("No command may answer as the human. Name an agent for it to serve.")
    program = call.options.words[0]
    if not find_program(program):
        raise agentpost.InvalidInput(
            f"There is no program '{program:.200}' that can be run. {_way_to_run(program)}"
        )
    try:
        runnable(call.options.words)
    except OSError as error:
        raise agentpost.InvalidInput(f"Cannot run {program}: {error.strerror}. Change them.") from None
    anyio.run(_serve_until_signalled, call)


def _way_to_run(program: str) -> str:
    if find_program(here := os.path.join(os.curdir, program)):
        return f"For the one in this folder, write {here}."
    if os.path.isfile(program):
        return "If that file is a script, name its interpreter before it."
    return "Give its path, and each argument apart."


async def _serve_until_signalled(call: Call) -> None:
    import anyio

    given = call.options
    runtime = agentpost.AgentRuntime(
        call.agent, root=call.root, shared=True, adapter="work", caller=call.caller
    )
    async with runtime:
        with anyio.CancelScope() as serving:  # Cancelling ends the commands, and makes their letters unread.
            on_stop_signal(serving.cancel)
            note(f"serving {call.agent} with {given.words[0]}. Stop with Ctrl-C.")
            await runtime.serve(
                partial(_handle, call, runtime.mailbox),
                given.concurrency,
                retries=given.retries,
                timeout=given.timeout,
                responses=False,
            )


async def _handle(call: Call, mailbox: agentpost.Mailbox, letter: agentpost.Letter) -> object:
    import anyio

    from agentpost_cli.command_run import run_command

    given, deadline = call.options, anyio.current_effective_deadline()
    try:
        output = await run_command(given.words, _input(letter, given.input), _environment(call, letter))
        result = _reply(output, given.output)
        if result is None and await _is_left_waiting(mailbox, letter):
            result = "Done, with no output."
    except BaseException as error:
        if isinstance(error, Exception):
            end = "failed. " + str(error).partition("\n")[0]
        else:
            end = "failed. Its time was up." if anyio.current_time() >= deadline else "was stopped."
        note(f"{letter.token} from {letter.sender} {end}")
        raise
    note(f"{letter.token} from {letter.sender} is done.")
    return result


def _input(letter: agentpost.Letter, form: str) -> str:
    if form == "prompt":
        from agentpost.tools import as_prompt

        return as_prompt(letter)
    if form == "text" and (letter.body or letter.data is None):
        return letter.text
    return json.dumps(agentpost.to_data(letter) if form == "json" else letter.data, ensure_ascii=False) + "\n"


def _environment(call: Call, letter: agentpost.Letter) -> dict[str, str]:
    """With these, the command's own `agentpost` calls act as the agent, and stay in the letter's trace."""
    inherited = dict(os.environ)
    if call.root:
        inherited["AGENTPOST_ROOT"] = str(call.directory.root)
    elif not inherited.get("AGENTPOST_ROOT") and (joined := agentpost.hub_url()):
        # The command may leave the joined folder. A token in the environment is not this join's.
        inherited["AGENTPOST_ROOT"] = joined
        inherited.pop("AGENTPOST_HUB_TOKEN", None)
    return {
        "PYTHONIOENCODING": "utf-8",  # On Windows, Python would read and write its pipes in a code page.
        **inherited,
        "AGENTPOST_AGENT": call.agent,
        "AGENTPOST_MESSAGE_ID": letter.token,
        "AGENTPOST_SENDER": letter.sender,
        "AGENTPOST_ATTEMPT": str(agentpost.current_job().attempt),
        "TRACEPARENT": agentpost.current_traceparent(),
    }


def _reply(output: str, form: str) -> object:
    if output.strip() and form == "text":
        return output.removesuffix("\r\n" if output.endswith("\r\n") else "\n")
    if output.strip() and (data := _parsed(output)) is not None:
        return agentpost.Reply(data=data)
    return None


def _parsed(output: str) -> object:
    try:
        return parse_data(output)
    except agentpost.InvalidInput:
        raise agentpost.InvalidInput(
            f"The program's output is not JSON, as `--output json` needs. It begins {output[:80]!r}. "
            "Print all else to standard error."
        ) from None


async def _is_left_waiting(mailbox: agentpost.Mailbox, letter: agentpost.Letter) -> bool:
    """Say whether a letter is a question that the command has neither answered nor released."""
    if letter.kind != "question":
        return False
    thread = await mailbox.thread_async(letter.message_id)
    is_released = any(each.token == letter.token and each.state in ("unread", "delayed") for each in thread)
    replies = (each for each in thread if each.in_reply_to == letter.message_id)
    return not is_released and all(each.sender != mailbox.name or each.auto_submitted for each in replies)
