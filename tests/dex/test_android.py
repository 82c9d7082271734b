"""The Android layer. No ART runs here, so the expected values follow Android's documentation and Python's codecs."""

import base64
import json
import random
import time

import pytest

import tierup
from support import dex

APP = dex.BUILT / "app.dex"
NO_PADDING, NO_WRAP, CRLF, URL_SAFE = 1, 2, 4, 8


@pytest.fixture(scope="module")
def vm():
    with tierup.VM(APP, properties={"android.os.Build.MODEL": "Pixel"}) as vm:
        yield vm


@pytest.mark.parametrize("length", [0, 1, 2, 3, 56, 57, 58, 114, 200])
def test_base64_round_trip(vm, length):
    codec, data = vm.load_class("android.util.Base64"), random.Random(length).randbytes(length)
    expected = {
        0: base64.encodebytes(data),
        CRLF: base64.encodebytes(data).replace(b"\n", b"\r\n"),
        NO_WRAP: base64.b64encode(data),
        URL_SAFE | NO_WRAP | NO_PADDING: base64.urlsafe_b64encode(data).rstrip(b"="),
    }
    for flags, text in expected.items():
        assert codec.encodeToString(data, flags) == text.decode()
        assert bytes(codec.decode(text.decode(), flags)) == data


def test_base64_skips_foreign_characters_but_checks_padding(vm):
    decode = vm.load_class("android.util.Base64").decode
    assert bytes(decode("a G\n*k =\n", 0)) == b"hi"
    for text in ["a", "aGk==", "aQ=", "aGk=a", "aGVs="]:
        with pytest.raises(tierup.JavaException, match="IllegalArgumentException: bad base-64"):
            decode(text, 0)


def test_text_utils(vm):
    utils = vm.load_class("android.text.TextUtils")
    assert utils.isEmpty(None)
    assert utils.equals("ab", vm.load_class("java.lang.StringBuilder")("ab"))
    assert list(utils.split("a,,", ",")) == ["a", "", ""]
    assert list(utils.split("", ",")) == []
    assert utils.join("-", vm.array("java.lang.Object", ["a", None])) == "a-null"


def test_log_goes_to_standard_error(vm, capsys):
    vm.load_class("android.util.Log").i("tag", "one\ntwo")
    assert capsys.readouterr().err == "I/tag: one\nI/tag: two\n"


def test_build_takes_properties(vm):
    assert vm.method("app.App.device")() == "Pixel 34"


def test_the_clock_is_monotonic(vm):
    clock, before = vm.load_class("android.os.SystemClock"), time.monotonic_ns()
    clock.sleep(5)
    assert before + 4_000_000 < clock.elapsedRealtimeNanos() < time.monotonic_ns()


def test_json_agrees_with_python_on_strict_input(vm):
    value = {"z": [1, -2.5, 1 << 40, None, True, {}, []], "a": {"text": 'q"\\\n\x01é'}}
    parsed = vm.load_class("org.json.JSONObject")(json.dumps(value))
    assert str(parsed) == json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    assert parsed.toString(2) == json.dumps(value, indent=2, ensure_ascii=False)


def test_json_is_lenient_and_coerces_as_android_does(vm):
    parsed = vm.load_class("org.json.JSONObject")("{n: null; 'x' => 0x10, /* c */ s = '7.9', list: [1,,a,], u: 'a/b'}")
    assert (parsed.getString("n"), parsed.getString("x"), parsed.getInt("s")) == ("null", "16", 7)
    assert (parsed.optString("absent"), parsed.optInt("u", 3), parsed.isNull("n")) == ("", 3, True)
    assert str(parsed.put("x", 2.0)) == r'{"n":null,"x":2,"s":"7.9","list":[1,null,"a",null],"u":"a\/b"}'
    with pytest.raises(tierup.JavaException, match="JSONException: No value for absent"):
        parsed.getInt("absent")
    with pytest.raises(
        tierup.JavaException, match=r"Value a/b at u of type java\.lang\.String cannot be converted to int"
    ):
        parsed.getInt("u")
    with pytest.raises(tierup.JavaException, match=r"Unterminated array at character 2 of \[1"):
        vm.load_class("org.json.JSONArray")("[1")


@pytest.mark.parametrize("provider", [None, "BC", "AndroidOpenSSL", "SunJCE"])
def test_pkcs7_is_pkcs5(vm, provider):
    encrypt = vm.method("app.App.encrypt")
    assert encrypt("AES/CBC/PKCS7Padding", provider) == encrypt("AES/CBC/PKCS5Padding", None).replace("PKCS5", "PKCS7")


def test_cipher_names_change_only_with_dex(vm):
    assert vm.load_class("javax.crypto.Cipher").getInstance("RSA/None/PKCS1Padding").getProvider().getName() == "SunJCE"
    with tierup.VM() as plain, pytest.raises(tierup.JavaException, match="NoSuchAlgorithmException"):
        plain.load_class("javax.crypto.Cipher").getInstance("AES/CBC/PKCS7Padding")
