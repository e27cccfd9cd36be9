"""`seamtap serve`: one port, one target, until a signal."""

import argparse
import asyncio
import os
import signal
import socket
from collections.abc import Callable

from seamtap.cli.config import current_config
from seamtap.cli.output.terminal import notice
from seamtap.config.providers import PROVIDERS
from seamtap.config.urls import without_credentials
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.launch.use.model import UsedModel
from seamtap.notices import Notices
from seamtap.scope import Scope
from seamtap.server.app import Tap, run_loop
from seamtap.server.listen import listen
from seamtap.server.mounts import Mount
from seamtap.server.running_taps import listed


def run(args: argparse.Namespace) -> int:
    if args.cloak is False:
        refuse_in_agent_shell("serve --no-cloak")
    loaded = current_config(args.config)
    config = loaded.config
    target = args.target or config.target
    if args.use:
        _check_use(UsedModel(args.use, config, os.environ, target))
    sockets = listen(config.port if args.port is None else args.port)
    # Its callers can be anywhere, but a project's file that it uses is in force for all of them.
    project = str(loaded.project) if loaded.has_project_file else None
    scope = Scope(loaded, os.environ, project, args.cloak, notices=Notices(notice), use=args.use)
    destination = args.use or (without_credentials(target) if target else "the official API for their format")

    def greet(url: str) -> None:
        notice(f"listening on {url}; calls go to {destination}")
        notice(f"config: {' and '.join(str(file.path) for file in loaded.files) or 'none, so the defaults apply'}")
        for each in loaded.notices:
            notice(each)
        notice("point a harness at it with this line, and watch with `seamtap log --follow`:")
        print(_pointing_line(url, config.protocol), flush=True)

    run_loop(_serve(Mount(scope, target, config.protocol), sockets, greet))
    return 0


def _check_use(use: UsedModel) -> None:
    """Without a key, only a harness's own login can serve, and only at a vendor that harnesses call by themselves."""
    is_vendor = use.provider_name in ("anthropic", "openai", "gemini")
    if not (is_vendor and use.is_served_at(PROVIDERS[use.provider_name].url or "", use.provider.format)):
        use.require_key()
    elif use.lacks_key:
        notice(f"${use.key_variable} holds no key, so {use.name} serves only a harness that is logged in there.")


async def _serve(mount: Mount, sockets: list[socket.socket], greet: Callable[[str], None]) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        if os.name == "nt":  # its event loop has no signal handlers
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
        else:
            loop.add_signal_handler(number, stopping.set)
    port, tap = sockets[0].getsockname()[1], Tap(mount)
    with listed(port, cloaks=mount.scope.cloaks):
        await tap.start(sockets)
        try:
            greet(f"http://127.0.0.1:{port}")
            await stopping.wait()
        finally:
            await tap.stop()


def _pointing_line(url: str, protocol: str | None) -> str:
    variables = {
        "anthropic": ("ANTHROPIC_BASE_URL", url),
        "openai": ("OPENAI_BASE_URL", f"{url}/v1"),
        "gemini": ("GOOGLE_GEMINI_BASE_URL", url),
    }
    chosen = [variables[protocol]] if protocol else list(variables.values())
    if os.name == "nt":
        return "; ".join(f'$env:{name}="{value}"' for name, value in chosen)
    return "export " + " ".join(f"{name}={value}" for name, value in chosen)
