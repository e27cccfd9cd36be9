from benchmarks.contestants import Contestant


class LlmRedact(Contestant):
    name = "llm-redact-proxy"
    requirement = "llm-redact-proxy==1.12.1"
    jobs = ("cloak",)

    def serve_command(self) -> list[str]:
        providers = (
            f'[providers.{name}]\nupstream_base_url = "{self.target}"\n' for name in ("anthropic", "openai", "gemini")
        )
        (self.home / "config.toml").write_text("".join(providers))
        return [self.program("llm-redact"), "serve", "--config", "config.toml", "--port", str(self.port)]

    def recorded(self) -> None:
        """It keeps no record."""
