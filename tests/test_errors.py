import pickle

from tierup._errors import JavaException, JavaExit


def test_java_exception_reads_as_java_prints_it():
    assert str(JavaException("java.io.IOException", "disk full")) == "java.io.IOException: disk full"
    assert str(JavaException("java.lang.Error")) == "java.lang.Error"


def test_errors_cross_processes_without_their_vm():
    copy = pickle.loads(pickle.dumps(JavaException("a.B", "why", "trace", throwable=lambda: "cannot be pickled")))
    assert (copy.class_name, copy.message, copy.stack_trace, copy.throwable) == ("a.B", "why", "trace", None)
    assert pickle.loads(pickle.dumps(JavaExit(3))).status == 3
