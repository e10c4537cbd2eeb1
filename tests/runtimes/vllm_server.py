# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""vLLM's engine with distilgpt2, which serves a burst of requests when it is told to.

Usage: vllm_server.py DISTILGPT2_FOLDER eager|compiled, in a network namespace of its own.
Each line on stdin is a JSON list: "serve", the lengths of the prompts, and the tokens to generate.
The answer has what vLLM's own counters gained, and how long that took.
"""

import json
import os
import subprocess
import sys
import time

COUNTERS = ("prompt_tokens", "generation_tokens")


def counters(engine):
    values = {metric.name: getattr(metric, "value", None) for metric in engine.get_metrics()}
    return {name: values[f"vllm:{name}"] for name in COUNTERS}


def main():
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # vLLM logs to stdout.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    from vllm import LLM, SamplingParams

    engine = LLM(
        sys.argv[1],
        dtype="float32",
        enforce_eager=sys.argv[2] == "eager",
        skip_tokenizer_init=True,
        enable_prefix_caching=False,
        disable_log_stats=False,
        max_model_len=512,
        max_num_batched_tokens=64,
        max_num_seqs=4,
    )
    for line in sys.stdin:
        _, lengths, new = json.loads(line)
        prompts = [{"prompt_token_ids": [1000] * length} for length in lengths]
        choice = SamplingParams(max_tokens=new, ignore_eos=True, temperature=0)
        before, start = counters(engine), time.monotonic()
        engine.generate(prompts, choice, use_tqdm=False)
        seconds = time.monotonic() - start
        gained = {name: value - before[name] for name, value in counters(engine).items()}
        print(json.dumps(gained | {"seconds": seconds}), file=answers, flush=True)


if __name__ == "__main__":
    main()
