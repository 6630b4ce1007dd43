"""Prunes the base model's vocabulary to what the detector embeds."""

import codecs
import json
import string
import struct
import subprocess
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
from corpus import DATA, Row
from tokenizers import Tokenizer

SIZE = 50_000
START = "▁"
# The reserved pieces of the lex package, and the base pieces that they start from.
RESERVED = {"<pad>": "<pad>", "<s>": "<s>", "</s>": "</s>", "▁#": "<unk>", "▁0": "▁10"}
RESERVED |= {"▁|": ";", "▁¶": "▁•", ".": ".", "?": "?"}
PAD, OPEN, CLOSE, OPAQUE, NUMBER, FIELD, NEWLINE, STOP, QUERY = range(9)
SCRIPTS = ("LATIN", "CYRILLIC", "ARABIC", "DEVANAGARI", "CJK", "HIRAGANA", "KATAKANA", "HANGUL")
RARER_SCRIPTS = ("THAI", "GREEK", "HEBREW", "BENGALI")


def choose(base: Path, rows: Sequence[Row]) -> tuple[list[str], list[int]]:
    """Returns the vocabulary's lines, and each piece's index in the base model."""
    entries = json.loads((base / "tokenizer.json").read_text())["model"]["vocab"]
    index = {piece: i for i, (piece, _) in enumerate(entries)}
    counts = count_pieces(base, rows)
    # Smaller languages count for more, so that English leaves them room.
    usage: dict[int, float] = defaultdict(float)
    for language in counts.values():
        scale = language.total() ** -0.35
        for i, count in language.items():
            usage[i] += scale * (count - 1)
    worth: dict[str, float] = {}
    origin: dict[str, int] = {}
    for i, (piece, log_probability) in enumerate(entries):
        plain = plain_form(piece)
        if plain is None:
            continue
        script = unicodedata.name(plain[-1], "")
        weight = 1 if script.startswith(SCRIPTS) else 0.4 if script.startswith(RARER_SCRIPTS) else 0
        if len(plain) == 1:
            weight = 30
        worth[plain] = worth.get(plain, 0) + weight * np.exp(log_probability) + 6e-5 * usage[i]
        if plain not in origin or piece == plain:
            origin[plain] = i
    marks = [c for c in string.punctuation if c in index]
    words = sorted(worth, key=lambda p: -worth[p])[: SIZE - len(RESERVED) - len(marks)]
    english = sorted((p for p in words if p[0] == START), key=lambda p: -counts["en"][origin[p]])
    aliases = disguises([p[1:] for p in english if p[1:].isascii()], set(worth))
    lines = [*RESERVED, *marks, *("\t".join([p, *aliases.get(p, [])]) for p in words)]
    return lines, [index[p] for p in [*RESERVED.values(), *marks]] + [origin[p] for p in words]


def count_pieces(base: Path, rows: Sequence[Row]) -> dict[str, Counter[int]]:
    """Counts, for each language, the texts in which each base piece occurs."""
    tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for lang, text in dict.fromkeys((row.lang, row.text[:800]) for row in rows):
        counts[lang].update(set(tokenizer.encode(text.lower()).ids))
    return counts


def plain_form(piece: str) -> str | None:
    """Returns a piece as the lexer would look it up, or None if it never would."""
    body = piece.removeprefix(START).lower()
    if not body or len(body.encode()) > 24:
        return None
    if any(unicodedata.category(c)[0] not in "LM" for c in body):
        return None
    if ord(body[0]) >= 0x4E00 and len(body) > 4:
        return None
    unspaced = 0x3000 <= ord(body[0]) < 0xA000 or 0xE00 <= ord(body[0]) < 0xE80
    return START + body if piece[0] == START and not unspaced else body


def disguises(english: list[str], taken: set[str]) -> dict[str, list[str]]:
    """Maps pieces to other spellings: ROT13, reversed, and typos of the key words."""
    keywords = set((DATA / "keywords.txt").read_text().split())
    found: dict[str, list[str]] = {}
    for rank, word in enumerate(english):
        spellings = list(typos(word)) if word in keywords else []
        if len(word) >= 3 and (rank < 1500 or word in keywords):
            spellings += [codecs.encode(word, "rot13"), word[::-1]]
        for spelling in spellings:
            if START + spelling not in taken:
                taken.add(START + spelling)
                found.setdefault(START + word, []).append(START + spelling)
    return found


def typos(word: str) -> Iterator[str]:
    """Yields word with nearby inner letters shuffled, or one dropped or doubled."""
    for i in range(1, len(word) - 1):
        for shuffled in permutations(word[i : i + 3]):
            yield word[:i] + "".join(shuffled) + word[i + 3 :]
        yield word[:i] + word[i] + word[i:]
        if len(word) > 5:
            yield word[:i] + word[i + 1 :]


def tokenize(vocabulary: Path, texts: Sequence[str]) -> list[list[int]]:
    """Runs texts through the detector's own lexer."""
    encoded = (text.encode(errors="replace") for text in texts)
    answer = subprocess.run(
        ["go", "run", "./tokenize", str(vocabulary.resolve())],
        input=b"".join(struct.pack("<I", len(e)) + e for e in encoded),
        cwd=Path(__file__).parent,
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    shared = np.arange(SIZE).astype(object)  # one object for each number, to save memory
    pieces, at = [], 0
    for _ in texts:
        (count,) = struct.unpack_from("<I", answer, at)
        pieces.append(shared[np.frombuffer(answer, np.uint16, count, at + 4)].tolist())
        at += 4 + 2 * count
    return pieces
