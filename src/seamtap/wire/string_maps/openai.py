"""Which strings are no text, in what OpenAI's two formats share."""

from seamtap.wire.strings import KEEP, by_type, keep

CONTENT_STRINGS = by_type(
    {
        "text": {"text": None},
        "input_text": {"text": None},
        "output_text": {"text": None, "annotations": keep("file_id", "container_id")},
        "image_url": {"image_url": lambda url: KEEP if isinstance(url, str) else keep("url")},
        "input_image": keep("image_url", "file_id"),
        "computer_screenshot": keep("image_url", "file_id"),
        "input_audio": keep("audio_url", "file_id") | {"input_audio": keep("data")},
        "input_file": keep("file_data", "file_id", "file_url"),
        "file": {"file": keep("file_data", "file_id")},
    }
)
