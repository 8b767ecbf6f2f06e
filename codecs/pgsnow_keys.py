"""pgsnow's keys in Python: decimal, prefixed and masked.

Copy this file into your project. It needs the package "cryptography".
The format is in pgsnow's docs/key-format.md.

    users = Masked("usr", Mask(os.environ["PGSNOW_MASK_SECRET"]))
    key = users.format(1541815603606036480)
    assert users.parse(key) == 1541815603606036480
"""

import hashlib
import re

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_MAX_ID = 2**63 - 1
_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


class InvalidID(ValueError):
    """A text is no key of this form, or a number is no ID."""


class InvalidForm(Exception):
    """A prefix or a list of secrets is malformed. That is no client's fault."""


class Mask:
    """The secrets of masked keys, such as "OLD,NEW@ID". No error shows one."""

    def __init__(self, secrets: str) -> None:
        # Each start has a list of ciphers, of which the first writes.
        self._spans: dict[int, list[Cipher[modes.ECB]]] = {}
        for n, entry in enumerate(secrets.replace(",", " ").split(), 1):
            secret, at, after = entry.partition("@")
            if not re.fullmatch(r"([0-9a-fA-F]{16}){2,4}", secret):
                raise InvalidForm(f"secret {n}: want 32, 48 or 64 hexadecimal digits")
            start = _decimal(after) if at else 0
            if start is None:
                raise InvalidForm(f'secret {n} has no ID after its "@"')
            if start < max(self._spans, default=0) or (n == 1 and start > 0):
                raise InvalidForm(f"secret {n}: the first start must be 0, and starts must not descend")
            cipher = Cipher(algorithms.AES(bytes.fromhex(secret)), modes.ECB())
            self._spans.setdefault(start, []).append(cipher)
        if not self._spans:
            raise InvalidForm("the secret is empty")

    def _start_of(self, id: int) -> int:
        return max(start for start in self._spans if start <= id)

    def _seal(self, id: int, tag: bytes) -> bytes:
        writer = self._spans[self._start_of(id)][0]
        return writer.encryptor().update(id.to_bytes(8, "big") + tag)

    def _open(self, block: bytes, tag: bytes) -> int:
        for start, readers in self._spans.items():
            for reader in readers:
                plain = reader.decryptor().update(block)
                id = int.from_bytes(plain[:8], "big")
                if plain[8:] == tag and id <= _MAX_ID and self._start_of(id) == start:
                    return id
        raise InvalidID("invalid key: it is mistyped, or was not made with these secrets")


class Decimal:
    """The form 1541815603606036480."""

    def format(self, id: int) -> str:
        """Return the key of an ID."""
        return str(_checked(id))

    def parse(self, key: str) -> int:
        """Return the ID in a key, or raise InvalidID."""
        id = _decimal(key)
        if id is None:
            raise InvalidID(f"invalid key: want decimal digits, up to {_MAX_ID}")
        return id


class Prefixed:
    """The form usr_1asd13xh1f800."""

    def __init__(self, prefix: str) -> None:
        self._prefix = _checked_prefix(prefix)

    def format(self, id: int) -> str:
        """Return the key of an ID."""
        return _write(self._prefix, _checked(id), 13)

    def parse(self, key: str) -> int:
        """Return the ID in a key, or raise InvalidID."""
        return _read(self._prefix, key, 13)


class Masked:
    """The form usr_6n6x88tv1n1jeh3hv5m1rwhf7r."""

    def __init__(self, prefix: str, mask: Mask) -> None:
        self._prefix = _checked_prefix(prefix)
        self._mask = mask
        self._tag = hashlib.sha256(prefix.encode()).digest()[:8]

    def format(self, id: int) -> str:
        """Return the key of an ID."""
        block = self._mask._seal(_checked(id), self._tag)
        return _write(self._prefix, int.from_bytes(block, "big"), 26)

    def parse(self, key: str) -> int:
        """Return the ID in a key, or raise InvalidID."""
        block = _read(self._prefix, key, 26).to_bytes(16, "big")
        return self._mask._open(block, self._tag)


def _checked(id: int) -> int:
    if isinstance(id, bool) or not isinstance(id, int):
        raise TypeError(f"an ID is an int, not a {type(id).__name__}")
    if not 0 <= id <= _MAX_ID:
        raise InvalidID(f"an ID lies between 0 and {_MAX_ID}")
    return id


def _checked_prefix(prefix: str) -> str:
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,61}[a-z0-9])?", prefix):
        raise InvalidForm("a prefix is up to 63 of a-z, 0-9 and _, with a letter first and no _ last")
    return prefix


def _decimal(text: str) -> int | None:
    match = re.fullmatch(r"0*([0-9]{1,19})", text)
    return int(match[1]) if match and int(match[1]) <= _MAX_ID else None


def _write(prefix: str, value: int, length: int) -> str:
    return prefix + "_" + "".join(_DIGITS[(value >> 5 * i) & 31] for i in reversed(range(length)))


def _read(prefix: str, key: str, length: int) -> int:
    # The first character holds two zero bits.
    if not re.fullmatch(f"{prefix}_[0-7][{_DIGITS}]{{{length - 1}}}", key):
        raise InvalidID(f"invalid key: want {prefix}_ and {length} characters")
    value = 0
    for digit in key[-length:]:
        value = value * 32 + _DIGITS.index(digit)
    return value
