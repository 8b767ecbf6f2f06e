"""Holds pgsnow_keys.py to vectors.json."""

import json
import unittest
from pathlib import Path

from pgsnow_keys import Decimal, InvalidForm, InvalidID, Mask, Masked, Prefixed

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text())
MASK = Mask(VECTORS["secrets"]["aes128"])
Form = Decimal | Prefixed | Masked
FORMS: list[Form] = [Decimal(), Prefixed("usr"), Masked("usr", MASK)]


def form_of(vector: dict[str, str]) -> Form:
    if vector["form"] == "masked":
        return Masked(vector["prefix"], Mask(VECTORS["secrets"][vector["secrets"]]))
    return Prefixed(vector["prefix"]) if vector["form"] == "prefixed" else Decimal()


class Vectors(unittest.TestCase):
    def test_writes(self) -> None:
        for vector in VECTORS["valid"]:
            self.assertEqual(form_of(vector).format(int(vector["id"])), vector["key"])

    def test_reads(self) -> None:
        for vector in VECTORS["valid"] + VECTORS["read_only"]:
            self.assertEqual(form_of(vector).parse(vector["key"]), int(vector["id"]))

    def test_refuses_keys(self) -> None:
        for vector in VECTORS["invalid_keys"]:
            with self.subTest(vector):
                self.assertRaises(InvalidID, form_of(vector).parse, vector["key"])

    def test_refuses_ids(self) -> None:
        for form in FORMS:
            for id in VECTORS["invalid_ids"]:
                self.assertRaises(InvalidID, form.format, int(id))
            for other in (42.0, "42", True):
                self.assertRaises(TypeError, form.format, other)

    def test_refuses_prefixes(self) -> None:
        for prefix in VECTORS["invalid_prefixes"]:
            self.assertRaises(InvalidForm, Prefixed, prefix)
            self.assertRaises(InvalidForm, Masked, prefix, MASK)

    def test_refuses_secrets_without_showing_them(self) -> None:
        for vector in VECTORS["invalid_secrets"]:
            with self.subTest(vector):
                with self.assertRaises(InvalidForm) as refusal:
                    Mask(vector["text"])
                self.assertNotRegex(str(refusal.exception), "[0-9a-f]{6}")
