"""`seamtap cloak`: see and set what is kept from the provider."""

import argparse

from seamtap.cli.config import current_config
from seamtap.cli.output.terminal import notice, paint, plain
from seamtap.config.loaded import LoadedConfig
from seamtap.config.privacy import Privacy


def run(args: argparse.Namespace) -> int:
    if args.action == "list":
        from seamtap.cli.commands.cloak.listing import list_placeholders

        return list_placeholders(args.session, args.json, args.reveal)
    if args.action == "add":
        from seamtap.cli.commands.cloak.add import add

        return add(args.file)
    if args.action in ("allow", "forget"):
        from seamtap.cli.commands.cloak.values import allow, forget

        return allow(args.placeholders) if args.action == "allow" else forget(args.all)
    loaded = current_config(args.config)
    privacy = loaded.config.privacy
    if args.action == "scan":
        from seamtap.cli.commands.cloak.scan import scan

        return scan(privacy, str(loaded.project) if loaded.project else None, args.files, args.json)
    return _verify(privacy) if args.action == "verify" else _status(loaded)


def _status(loaded: LoadedConfig) -> int:
    from seamtap.cli.output.config_files import print_files
    from seamtap.privacy.status import status_text

    privacy = loaded.config.privacy
    print(plain(status_text(privacy, privacy.is_on)), end="\n\n")
    print_files(loaded)
    return 0


def _verify(privacy: Privacy) -> int:
    from seamtap.demo.harness import temporary_home
    from seamtap.demo.verify import checks
    from seamtap.server.app import run_loop
    from seamtap.store.vault import Vault

    results = []

    async def check() -> None:
        async for holds, claim in checks(privacy):
            results.append(holds)
            print(paint("ok    ", "green") if holds else paint("FAILED", "red"), plain(claim), flush=True)

    if (vault := Vault()).path.exists():
        with vault.reading():  # the checks use another, so this is what shows that the user's opens
            pass
    with temporary_home():
        run_loop(check())
    if not privacy.is_on:
        notice("cloaking is off in your config. Pass --cloak to turn it on.")
    return 0 if all(results) else 1
