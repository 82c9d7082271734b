"""Natives that make a handle for each item of their input take input of any size."""

import tierup
from support.isolation import isolated


@isolated
def test_the_thread_bean_on_very_many_ids():
    with tierup.VM(max_heap="512m") as vm:
        bean = vm.load_class("java.lang.management.ManagementFactory").getThreadMXBean()
        gate = vm.load_class("java.util.concurrent.locks.ReentrantLock")()
        gate.lock()
        waiter = vm.load_class("java.lang.Thread")(gate.lock)
        waiter.setDaemon(True)
        waiter.start()
        while str(waiter.getState()) != "WAITING":
            vm.load_class("java.lang.Thread").sleep(1)
        # Each takes several handles at once, so they are more than the handle stack holds, across collections.
        ids = vm.array("long", [waiter.threadId()] * 400_000)
        before = vm.heap_stats().collections
        infos = bean.getThreadInfo(ids, 0)
        assert vm.heap_stats().collections > before
        owner = vm.load_class("java.lang.Thread").currentThread().getName()
        for info in infos[0], infos[len(infos) - 1]:
            assert (info.getThreadName(), info.getLockOwnerName()) == (waiter.getName(), owner)
        assert min(bean.getThreadCpuTime(ids)) > 0
        gate.unlock()
        waiter.join()
