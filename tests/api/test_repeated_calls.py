"""From its third time on, a plain call takes a shortcut. It must do what the first did, also for other arguments."""

import pytest

import tierup


def test_numbers_of_every_shape(vm):
    math = vm.load_class("java.lang.Math")
    cases = [((-(2**31),), -(2**31)), ((-(2**40),), 2**40), ((-0.5,), 0.5), ((-7,), 7)]
    for first in range(len(cases)):
        # Each class has shortcuts of its own.
        with tierup.VM() as fresh:
            absolute = fresh.load_class("java.lang.Math").abs
            for args, expected in [cases[first]] * 3 + cases:
                assert repr(absolute(*args)) == repr(expected)
            for wrong in (True,), (None,), (), (1, 2):
                with pytest.raises(TypeError):
                    absolute(*wrong)
            with pytest.raises(OverflowError):
                absolute(2**64)
    for _ in range(4):
        assert math.toIntExact(-5) == -5
        assert vm.load_class("java.lang.Boolean").logicalXor(True, False) is True
        assert vm.load_class("java.lang.Float").intBitsToFloat(0x3FC00000) == 1.5
        assert vm.load_class("java.lang.Short").reverseBytes(0x80) == -(2**15)
        assert vm.load_class("java.lang.Thread").onSpinWait() is None
    with pytest.raises(vm.load_class("java.lang.ArithmeticException")):
        math.toIntExact(2**40)


def test_receivers_of_every_kind(stressed_vm):
    date = stressed_vm.load_class("java.util.Date")

    class Stopped(date):
        def getTime(self):
            return 1 + super().getTime()

    early, late = date(1), date(2)
    for _ in range(4):
        assert (early.before(late), late.before(early), date.getTime(late), Stopped(5).getTime()) == (True, False, 2, 6)
    assert date.getTime(stressed_vm.load_class("java.sql.Timestamp")(1001)) == 1001
    with pytest.raises(stressed_vm.load_class("java.lang.NullPointerException")):
        early.before(None)
    with tierup.VM() as other, pytest.raises(ValueError, match="another VM"):
        early.before(other.load_class("java.util.Date")())
    with pytest.raises(TypeError, match="not been constructed"):
        early.before(date.__new__(date))
    stressed_vm.close()
    with pytest.raises(tierup.ClosedError):
        early.before(late)


def test_hooks_and_callers_are_still_seen(vm):
    system = vm.load_class("java.lang.System")
    field = vm.load_class("java.lang.String").class_.getDeclaredField("value")
    for _ in range(4):
        assert system.nanoTime() != 7
        assert field.trySetAccessible() is False
    with vm.hook("java.lang.System.nanoTime", lambda _: 7):
        assert system.nanoTime() == 7
