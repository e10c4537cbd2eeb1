# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Makes the JSON Schema of packs, and the tables of their reference page, from the parser's tables.

A table lies between `<!-- table: NAME -->` and `<!-- end -->`. Run this after changing a key, an
event or a name of a built-in pack. It needs a C compiler, and no build.

Usage: pack_reference.py [--check]
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/packs.md"
SCHEMA = ROOT / "docs/reference/pack.schema.json"
SOURCES = (
    "scripts/pack_tables.c",
    "user/packs/events.c",
    "user/packs/language/keys.c",
    "user/base/fields.c",
)
GENERATED = re.compile(r"^(<!-- table: (\w+) -->\n).*?(?=^<!-- end -->)", re.M | re.S)
LOCATORS = ["symbol", "usdt", "class", "refers_to", "listed_as", "contains"]

Json = dict[str, Any]
Tables = dict[str, dict[str, list[str]]]


def read_tables() -> Tables:
    tables: Tables = {}
    with tempfile.TemporaryDirectory() as folder:
        flags = "-D_GNU_SOURCE", "-Iinclude", "-Iuser", "-I."
        subprocess.run(["cc", *flags, *SOURCES, "-o", f"{folder}/tables"], cwd=ROOT, check=True)
        for line in subprocess.check_output([f"{folder}/tables"], text=True).splitlines():
            table, name, *cells = line.split("\t")
            tables.setdefault(table, {})[name] = cells
    return tables


def words(tables: Tables, name: str) -> list[str]:
    return tables["words"][name][0].split()


def ref(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def closed(properties: Json, **more: Any) -> Json:
    """An object with these keys, a comment, and no others."""
    properties = properties | {"comment": {"description": "Anything, for the reader."}}
    return {"type": "object", "properties": properties, "additionalProperties": False} | more


def mapping(pattern: str, value: Json) -> Json:
    return closed({}, patternProperties={f"^(?!comment$)({pattern})$": value})


def list_of(element: Json) -> Json:
    return {"type": "array", "minItems": 1, "items": element}


def custom_shapes(tables: Tables) -> Json:
    """The shapes of the keys that the parser has code for."""
    string, slot = ref("string"), {"type": "integer", "minimum": 0}
    status = {"enum": ["exact", "inferred", "partial", "unavailable"]}
    caveat = closed({"status": status, "reason": string}, required=["status", "reason"])
    spelling = ["strings", "from", "to"]
    parameter = {"type": ref("strings"), "words": slot, "floats": slot, "inputs": ref("inputs")}
    signature = {"results": string, "in_registers": ref("strings")}
    signature["parameters"] = list_of(closed(parameter, required=["type"]))
    places = {"type": "array", "items": slot | {"maximum": 15}}
    formula = {
        "op": ref("strings"),
        "kind": {"enum": ["product", "convolution", "attention"]},
        "operands": places,
        "without": places,
        "transposed": {"enum": ["no", "yes", "maybe"]},
        "quantized": ref("boolean"),
    }
    name = r" *[A-Za-z_]\w* *"
    events = [
        {"const": event, "description": f"The function {cells[0]}."}
        for event, cells in tables["event"].items()
    ]
    return {
        "probes": list_of(ref("element")),
        "roles": list_of(ref("role")),
        "flops": list_of(closed(formula, required=["op", "kind"])),
        "pauses": {"const": True},
        "format_version": {"enum": list(range(1, int(words(tables, "version")[0]) + 1))},
        "define": mapping(rf"{name}(\({name}(,{name})*\))?", ref("expression")),
        "extends": string,
        "defaults": closed({key: ref(f"key_{key}") for key in words(tables, "defaults")}),
        "coverage": mapping("|".join(words(tables, "fields")), caveat),
        "event": {"anyOf": events},
        "slot": {"anyOf": [slot, mapping("[0-9]+", slot)]},
        "spelling": closed(dict.fromkeys(spelling, string), required=spelling),
        "node": string,
        "group_name": string,
        "table": mapping("indexed_by|[0-9]+|0x[0-9a-fA-F]+", string),
        "unprobed": string,
        "yields_to": {"anyOf": [ref("label"), list_of(ref("label")) | {"maxItems": 2}]},
        "inputs": ref("inputs"),
        "signature": closed(signature, required=["parameters"]),
        "reversed": ref("boolean"),
        "accessors": mapping(".+", {"anyOf": [slot, list_of(slot)]}),
        **dict.fromkeys(["inputs_when", "heavy", "output"], ref("expression")),
        **dict.fromkeys(["rank", "sizes", "elements", "data", "on_host"], ref("expression")),
        "waits_for": string,
        "offsets": string,
    }


def key_shapes(tables: Tables, table: str) -> Json:
    shapes, custom = {}, custom_shapes(tables)
    for key, (help_text, kind, choices) in tables[table].items():
        shape = {"enum": choices.split()} if choices else custom[key] if kind == "custom" else None
        # A validator ignores whatever stands beside a reference.
        shapes[key] = {"description": f"{help_text}.", "allOf": [shape or ref(kind)]}
    return shapes


def for_event(event: str, rule: Json) -> Json:
    return {"if": {"required": ["event"], "properties": {"event": {"const": event}}}, "then": rule}


def make_schema(tables: Tables) -> Json:
    """A probe in a section may have any key from it, so only a probe outside one can lack a key."""
    shapes = key_shapes(tables, "probe")
    keys = {key: ref(f"key_{key}") for key in shapes}
    common = ["comment", *LOCATORS, *words(tables, "class"), *words(tables, "common")]
    takes, needs = [], []
    for event, (_, required, allowed) in tables["event"].items():
        own = "|".join(["event", *(required + allowed).split()])
        names = {"anyOf": [ref("common_key"), {"pattern": f"^({own})$"}]}
        takes.append(for_event(event, {"propertyNames": names}))
        needs += [for_event(event, {"required": required.split()})] if required else []
    finders: list[Json] = [{"required": [key]} for key in LOCATORS]
    finders.append({"required": ["modules", "unprobed"]})
    finders.append({"properties": {"event": {"enum": ["mapping_begin", "mapping_end", "tensor"]}}})
    is_section = {"required": ["probes"]}
    inner = {"description": "The probes that share these keys."} | list_of(ref("inner"))
    newer = {"required": ["format_version"], "properties": {"format_version": {"minimum": 2}}}
    role = key_shapes(tables, "role") | {
        "roles": {"description": "The roles that share these keys."} | list_of(ref("role"))
    }
    loop = closed(
        dict.fromkeys(["count", "each", "end"], ref("expression")), required=["count", "each"]
    )
    definitions = {
        "anything": {},
        "common_key": {"enum": common},
        "boolean": {"type": "boolean"},
        "string": {"type": "string", "minLength": 1},
        "label": {"type": "string", "minLength": 1, "maxLength": 31},
        "strings": {"anyOf": [ref("string"), list_of(ref("string"))]},
        "expression": {"type": ["string", "integer", "boolean"], "minLength": 1},
        "inputs": {"anyOf": [ref("expression"), loop, {"type": "array", "items": ref("inputs")}]},
        "inner": closed(keys | {"probes": inner}) | {"if": is_section, "else": {"allOf": takes}},
        "role": closed(role),
        "element": {
            "allOf": [ref("inner")],
            "if": is_section,
            "else": {"required": ["event"], "anyOf": finders, "allOf": needs},
        },
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "scripts/pack_reference.py makes this file.",
        "title": "A tensortap pack",
        **closed(key_shapes(tables, "pack")),
        "if": {"required": ["extends"]},
        "else": {
            "required": ["name"],
            "anyOf": [{"required": ["probes"]}, {"required": ["roles"]}],
            "dependencies": {"probes": ["modules"]},
        },
        "dependencies": {"define": newer, "extends": newer, "flops": newer, "roles": newer},
        "definitions": definitions | {f"key_{key}": shape for key, shape in shapes.items()},
    }


def show(value: Any, indent: str = "") -> str:
    """JSON in which whatever is short takes one line."""
    if len(line := json.dumps(value)) < 200 or not isinstance(value, dict | list):
        return line
    deeper = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(deeper + show(one, deeper) for one in value) + f"\n{indent}]"
    members = (f"{deeper}{json.dumps(key)}: {show(one, deeper)}" for key, one in value.items())
    return "{\n" + ",\n".join(members) + f"\n{indent}}}"


def code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def markdown_table(titles: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in [titles, *rows]]
    return "".join([lines[0], "|---" * len(titles) + "|\n", *lines[1:]])


def key_table(tables: Tables, table: str) -> str:
    values = {"label": "up to 31 bytes", "custom": "see below", "choice": ""}
    rows = [
        [f"`{key}`", code(choices.split()) or values.get(kind, kind), text]
        for key, (text, kind, choices) in tables[table].items()
    ]
    for row in rows:
        row[2] = re.sub(r"\$exe|--ops all|\w+\([A-Z., ]+\)|provider:name|h2d", r"`\g<0>`", row[2])
    if table == "probe":
        rows.sort(key=lambda row: row[0].strip("`"))
    return markdown_table(["Key", "Value", "Meaning"], rows)


def event_table(tables: Tables) -> str:
    rows = [
        [f"`{event}`", text, code(required.split()), code(allowed.split())]
        for event, (text, required, allowed) in tables["event"].items()
    ]
    return markdown_table(["Event", "The function...", "Required keys", "Other keys"], rows)


def name_table() -> str:
    rows = []
    for path in sorted((ROOT / "user/packs/builtin").glob("*.json")):
        names = [
            f"{name} = {text}" if re.fullmatch(r"\d\w*", str(text)) else name
            for name, text in json.loads(path.read_text()).get("define", {}).items()
            if name != "comment"
        ]
        rows += [[f"`{path.stem}`", code(names)]] if names else []
    return markdown_table(["Pack", "Names"], rows)


def main() -> int:
    tables = read_tables()
    made = {table: key_table(tables, table) for table in ("pack", "probe", "role")}
    made |= {"events": event_table(tables), "names": name_table()}
    files = {
        SCHEMA: show(make_schema(tables)) + "\n",
        PAGE: GENERATED.sub(lambda match: match[1] + made[match[2]], PAGE.read_text()),
    }
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    if sys.argv[1:] == ["--check"]:
        for path in stale:
            print(f"{path.relative_to(ROOT)} is stale: run python3 scripts/pack_reference.py")
        return 1 if stale else 0
    for path in stale:
        path.write_text(files[path])
    return 0


if __name__ == "__main__":
    sys.exit(main())
