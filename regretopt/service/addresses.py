"""Origins and host names in the one spelling that browsers send."""

from ipaddress import IPv6Address
from urllib.parse import urlsplit

import idna

from regretopt.errors import InputError

DEFAULT_PORTS = {"http": 80, "https": 443}


def host_name(text: str) -> str:
    """Without its port, which a proxy may change."""
    try:
        is_bare_ipv6 = text.count(":") > 1 and "[" not in text and "/" not in text
        name, _ = _name_and_port(f"[{text}]" if is_bare_ipv6 else text)
    except ValueError:
        raise InputError(f"a host is a name, such as advice.shop.example, not {text!r}") from None
    return name.removesuffix(".")


def origin(text: str) -> str:
    scheme, _, rest = text.strip().lower().partition("://")
    try:
        default, (name, port) = DEFAULT_PORTS[scheme], _name_and_port(rest.rstrip("/"))
    except (KeyError, ValueError):
        raise InputError(f"an origin is a scheme and a host, such as https://shop.example, not {text!r}") from None
    return f"{scheme}://{name}" + ("" if port in (None, default) else f":{port}")


def _name_and_port(authority: str) -> tuple[str, int | None]:
    parts = urlsplit(f"//{authority}")
    name = parts.hostname
    if not name or set(authority) & set("/?#@*, "):
        raise ValueError(authority)
    if ":" in name:
        return f"[{IPv6Address(name)}]", parts.port
    return name if name.isascii() else idna.encode(name, uts46=True).decode(), parts.port
