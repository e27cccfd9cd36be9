"""`seamtap cloak`: see and set what is kept from the provider."""

import argparse

from seamtap.cli.terminal import notice, paint, plain
from seamtap.config.load import load_config
from seamtap.config.privacy import Privacy


def run(args: argparse.Namespace) -> int:
    if args.action in ("add", "forget"):
        from seamtap.cli.cloak_values import add, forget

        return add(args.file) if args.action == "add" else forget(args.all)
    privacy = load_config(args.config).config.privacy
    if args.action == "scan":
        from seamtap.cli.cloak_scan import scan

        return scan(privacy, args.files, args.json)
    return _verify(privacy) if args.action == "verify" else _status(privacy)


def _status(privacy: Privacy) -> int:
    from seamtap.privacy.status import status_text

    print(plain(status_text(privacy, privacy.is_on)))
    return 0


def _verify(privacy: Privacy) -> int:
    from seamtap.demo.harness import temporary_home
    from seamtap.demo.verify import checks
    from seamtap.proxy.server import run_loop
    from seamtap.store.vault import Vault

    results = []

    async def check() -> None:
        async for holds, claim in checks(privacy):
            results.append(holds)
            print(paint("ok    ", "green") if holds else paint("FAILED", "red"), plain(claim), flush=True)

    if (vault := Vault()).path.exists():
        vault.read()  # the checks use another, so this is what shows that the user's opens
    with temporary_home():
        run_loop(check())
    if not privacy.is_on:
        notice("your config leaves cloaking off, so start with --cloak.")
    return 0 if all(results) else 1
