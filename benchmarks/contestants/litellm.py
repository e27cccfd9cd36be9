import json

from benchmarks.contestants import Contestant
from benchmarks.conversation import FORMATS, KEY

MODEL = FORMATS["anthropic"].model

# LiteLLM's own record needs PostgreSQL. Appending its standard log entry to a file is the cheapest way to keep one.
_RECORDER = """\
import json
from litellm.integrations.custom_logger import CustomLogger

class Recorder(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        with open("record/calls.jsonl", "a") as record:
            print(json.dumps(kwargs["standard_logging_object"], default=str), file=record)

recorder = Recorder()
"""


class LiteLLM(Contestant):
    name = "litellm"
    requirement = "litellm[proxy]==1.108.22"
    formats = ("anthropic",)  # it is ten times slower than the others, so one format shows enough
    keeps_chunks = False

    def serve_command(self) -> list[str]:
        route = {"model": f"anthropic/{MODEL}", "api_base": self.target, "api_key": "made-up"}
        config = {
            "model_list": [{"model_name": MODEL, "litellm_params": route}],
            "litellm_settings": {"callbacks": "recorder.recorder", "telemetry": False},
        }
        (self.home / "recorder.py").write_text(_RECORDER)
        (self.home / "config.yaml").write_text(json.dumps(config))
        return [self.program("litellm"), "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(self.port)]

    def variables(self) -> dict[str, str]:
        return {
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
            "LITELLM_MASTER_KEY": KEY,
            "LITELLM_LOG": "ERROR",
            "LITELLM_MODE": "PRODUCTION",  # or it would read any .env file above its install
        }

    def recorded(self) -> int:
        return (self.record / "calls.jsonl").read_bytes().count(b"\n")
