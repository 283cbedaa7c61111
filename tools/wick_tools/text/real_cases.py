"""Checks wick against `tokenizers` and transformers on real models' tokenizers and chat templates."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast

from wick_tools import pretrained
from wick_tools.files import PROJECT_ROOT
from wick_tools.text import cases, official

TEXTS = 3000
TEMPLATES = [
    "trl==1.21.0"
]  # It has the chat templates of many models, of which some need a licence to download.
FAMILIES = ("llama", "qwen", "smollm", "gemma", "phi")


def write_cases(root: Path) -> None:
    templates = sorted((official.installed_apart(TEMPLATES) / "trl/chat_templates").glob("*.jinja"))
    chosen = [path for path in templates if path.name.startswith(FAMILIES) and "training" not in path.name]
    for model in (pretrained.SMOLLM2, pretrained.WHISPER):
        folder = root / model.partition("/")[2]
        shutil.copytree(
            pretrained.settings_folder(model), folder, ignore=shutil.ignore_patterns("*.safetensors")
        )
        tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
        chats: list[dict[str, Any]] = []
        if tokenizer.chat_template:
            chats.append({"cases": cases.chat_cases(tokenizer, 60)})
            for path in chosen:
                text = path.read_text(encoding="utf-8")
                chats.append(
                    {"name": path.name, "template": text, "cases": cases.chat_cases(tokenizer, 12, text)}
                )
        texts = cases.text_cases(tokenizer.backend_tokenizer, TEXTS)
        cases.write_json(folder / "cases.json", {"texts": texts, "chats": chats})
    print(f"Checking {TEXTS} texts on each of two tokenizers, and {len(chosen)} chat templates", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", type=Path, default=PROJECT_ROOT / "build/test/text/text_test")
    command = [parser.parse_args().test, "--gtest_brief=1", "--gtest_filter=Cases.*"]
    with tempfile.TemporaryDirectory() as folder:
        write_cases(Path(folder))
        return subprocess.run(command, env={**os.environ, "WICK_TEXT_CASES": folder}, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
