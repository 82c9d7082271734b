"""An APK's binary manifest, resource table and signatures, read by androguard."""

import struct
from collections.abc import Callable
from typing import Any

from .values import Element, Reference, Resource, Value

try:
    from androguard.core import axml
    from androguard.core.apk import APK
    from asn1crypto import cms
    from loguru import logger
except ImportError as error:
    raise ImportError(f"reading an APK's manifest, resources or signatures needs tierup[android] ({error})") from error

# By default it reports every chunk on standard error.
logger.disable("androguard")


def _value(kind: int, data: int, string: Callable[[int], str]) -> Value:
    if kind == axml.TYPE_STRING:
        return string(data)
    if kind == axml.TYPE_REFERENCE:
        return Reference(data) if data else None
    if kind == axml.TYPE_INT_BOOLEAN:
        return data != 0
    is_integer = axml.TYPE_INT_DEC <= kind <= axml.TYPE_INT_COLOR_RGB4
    if kind == axml.TYPE_FLOAT or is_integer:
        number: int | float = struct.unpack("<i" if is_integer else "<f", data.to_bytes(4, "little"))[0]
        return number
    return None


def manifest(data: bytes) -> Element:
    parser = axml.AXMLParser(data)
    open_elements = [Element("", {}, [])]
    while parser.is_valid() and (event := next(parser)) != axml.END_DOCUMENT:
        if event == axml.START_TAG:
            attributes = {
                parser.getAttributeName(index): _value(
                    parser.getAttributeValueType(index), parser.getAttributeValueData(index), parser.sb.getString
                )
                for index in range(parser.getAttributeCount())
            }
            element = Element(parser.name, attributes, [])
            open_elements[-1].children.append(element)
            open_elements.append(element)
        elif event == axml.END_TAG:
            open_elements.pop()
    if not parser.is_valid():
        raise ValueError("it is no whole binary XML")
    return open_elements[0].children[0]


def resources(data: bytes) -> dict[int, Resource]:
    table = axml.ARSCParser(data)
    default = axml.ARSCResTableConfig.default_config()
    string = table.stringpool_main.getString

    def value(entry: Any) -> Value:
        if entry.is_complex():
            return [_value(item.data_type, item.data, string) for _, item in entry.item.items]
        if entry.is_compact():
            return _value(entry.datatype, entry.data, string)
        return _value(entry.key.data_type, entry.key.data, string)

    types: dict[int, str] = {}
    for package in table.get_packages_names():
        table.get_locales(package)  # which makes it index its entries
        types |= {id >> 16: type for type, ids in table.resource_keys[package].items() for id in ids.values()}
    entries = {id: table.get_res_configs(id, default)[0][1] for id in table.resource_values}
    return {id: Resource(types[id >> 16], entry.get_value(), value(entry)) for id, entry in entries.items()}


def block_certificates(path: str) -> tuple[list[bytes], list[bytes]]:
    """Return the certificates in an APK's signing block, for v2 and for v3."""
    apk = APK(path, skip_analysis=True)
    return apk.get_certificates_der_v2(), apk.get_certificates_der_v3()


def signer_certificate(signature_file: bytes) -> bytes:
    """Return the signer's own certificate from a v1 signature, which may have a whole chain."""
    signed = cms.ContentInfo.load(signature_file)["content"]
    serial_number = signed["signer_infos"][0]["sid"].chosen["serial_number"].native
    own = [choice.chosen for choice in signed["certificates"] if choice.chosen.serial_number == serial_number]
    return bytes(own[0].dump())
