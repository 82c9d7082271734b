"""Android's providers. The expected bytes are those of Bouncy Castle on HotSpot, or follow from the definition."""

import hashlib

import pytest

import tierup
from benches import maven
from support import apk
from support.isolation import throws

BOUNCY_CASTLE = (
    "org.bouncycastle:bcprov-jdk18on:1.78.1",
    "add5915e6acfc6ab5836e1fd8a5e21c6488536a8c1f21f386eeb3bf280b702d7",
)
KEY = b"sixteen byte key"


def derive(vm):
    spec = vm.load_class("javax.crypto.spec.PBEKeySpec")(list("orchard"), b"saltsalt", 64, 256)
    factory = vm.load_class("javax.crypto.SecretKeyFactory").getInstance("PBEWITHSHAAND256BITAES-CBC-BC")
    return bytes(factory.generateSecret(spec).getEncoded()).hex()


def encrypt(vm, transformation, iv, data):
    cipher = vm.load_class("javax.crypto.Cipher").getInstance(transformation)
    key = vm.load_class("javax.crypto.spec.SecretKeySpec")(KEY, "AES")
    cipher.init(1, key, vm.load_class("javax.crypto.spec.IvParameterSpec")(iv))
    return bytes(cipher.doFinal(data)).hex()


NEEDS = {
    "key factory": derive,
    "GCM": lambda vm: encrypt(vm, "AES/GCM/NoPadding", b"twelve bytes", b"pear"),
    "padding": lambda vm: encrypt(vm, "AES/CBC/ZeroBytePadding", KEY, b"pear"),
    "key store": lambda vm: vm.load_class("java.security.KeyStore").getInstance("BKS").getType(),
}


@pytest.mark.parametrize("provider", ["BC", "AndroidOpenSSL"])
@pytest.mark.parametrize("is_late", [False, True])
def test_providers_names_work_for_every_service(provider, is_late):
    services = {
        "javax.crypto.Mac": "HmacSHA256",
        "javax.crypto.KeyGenerator": "AES",
        "java.security.Signature": "SHA256withRSA",
        "java.security.KeyFactory": "RSA",
        "java.security.SecureRandom": "SHA1PRNG",
    }
    with tierup.VM(*[] if is_late else [apk.PROBE]) as vm:
        digests = vm.load_class("java.security.MessageDigest")
        if is_late:
            digests.getInstance("MD5")
            vm.add_classpath(apk.PROBE)
        assert bytes(digests.getInstance("MD5", provider).digest(b"a")) == hashlib.md5(b"a").digest()
        for service, algorithm in services.items():
            assert vm.load_class(service).getInstance(algorithm, provider).getAlgorithm() == algorithm


def test_bouncy_castle_supplies_the_rest():
    with tierup.VM(apk.PROBE, maven.jar(*BOUNCY_CASTLE)) as vm:
        assert {name: need(vm) for name, need in NEEDS.items()} == {
            "key factory": "7bbd465906e9afd43ea3688cb50dab1ee7a272a40e705877480a788b01c5db9d",
            "GCM": "78340fc92613165ff7e2014c4455f4f48d18c3c6",
            "padding": encrypt(vm, "AES/CBC/NoPadding", KEY, b"pear".ljust(16, b"\0")),
            "key store": "BKS",
        }


@pytest.mark.parametrize("name", NEEDS)
def test_without_it_the_error_says_how_to_add_it(vm, name):
    with throws("add maven:org.bouncycastle:bcprov"):
        NEEDS[name](vm)
