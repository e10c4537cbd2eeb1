# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The built-in packs, written out in full, for the tests that inspect or edit their probes."""

import json
import re

from harness import ROOT

TOKEN = re.compile(r"\w+|\s+|.")
# The keys whose values are not expressions, though a word of theirs might be a defined name.
TEXTS = {"comment", "event", "symbol", "usdt", "class", "refers_to", "unprobed", "name_like"}


def write_out(text, names, arguments):
    """Replaces each name by its expression, which gets parentheses if it needs any."""
    tokens, result = iter(TOKEN.findall(str(text))), ""
    for token in tokens:
        if token in arguments:
            result += arguments[token]
        elif token in names:
            parameters, body = names[token]
            given = [enclose(write_out(one, names, arguments)) for one in take(tokens, parameters)]
            result += enclose(write_out(body, names, dict(zip(parameters, given, strict=True))))
        else:
            result += token
    return result


def take(tokens, parameters):
    """The texts between the parentheses that come next, if there are parameters."""
    texts, depth = [""], 0
    for token in tokens if parameters else ():
        depth += (token == "(") - (token == ")")
        if depth == 0:
            return texts
        if depth == 1 and token == ",":
            texts.append("")
        elif (depth, token) != (1, "("):
            texts[-1] += token
    return []


def enclose(text):
    return text.strip() if re.fullmatch(r" *\w+", text) else f"({text.strip()})"


def write_out_inputs(inputs, names):
    if isinstance(inputs, str):
        return write_out(inputs, names, {})
    if isinstance(inputs, dict):
        return {key: write_out(text, names, {}) for key, text in inputs.items()}
    return [write_out_inputs(one, names) for one in inputs]


def flatten(probes, shared):
    for probe in probes:
        keys = shared | {key: value for key, value in probe.items() if key != "probes"}
        yield from flatten(probe["probes"], keys) if "probes" in probe else [keys]


def builtin_pack(name):
    """The pack, with no section and no defined name left in it."""
    pack = json.loads((ROOT / f"user/packs/builtin/{name}.json").read_text())
    names = {}
    for key, body in pack.pop("define", {}).items():
        word, *parameters = re.findall(r"\w+", key)
        names[word] = parameters, body
    pack["probes"] = list(flatten(pack["probes"], {}))
    signatures = [probe["signature"] for probe in pack["probes"] if "signature" in probe]
    for parameter in (one for signature in signatures for one in signature["parameters"]):
        if "inputs" in parameter:
            parameter["inputs"] = write_out_inputs(parameter["inputs"], names)
    for keys in [pack.get("defaults", {}), *pack["probes"]]:
        for key in keys.keys() - TEXTS:
            if isinstance(keys[key], str):
                keys[key] = write_out(keys[key], names, {})
            elif key == "inputs":
                keys[key] = write_out_inputs(keys[key], names)
    return pack
