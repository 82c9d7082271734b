import com.sun.management.GarbageCollectionNotificationInfo;
import com.sun.management.GarbageCollectorMXBean;
import com.sun.management.GcInfo;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import javax.management.NotificationEmitter;
import javax.management.NotificationListener;
import javax.management.openmbean.CompositeData;

/** A listener hears of a collection that the program asks for, also after it has been removed and added again. */
public class GcNotifications {
    static long used(Map<String, MemoryUsage> pools) {
        return pools.values().stream().mapToLong(MemoryUsage::getUsed).sum();
    }

    public static void main(String[] args) throws Exception {
        BlockingQueue<GarbageCollectionNotificationInfo> heard = new LinkedBlockingQueue<>();
        NotificationListener listener = (notification, handback) -> {
            var info = GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData());
            if (info.getGcCause().equals("System.gc()")) heard.add(info);
        };
        var beans = ManagementFactory.getPlatformMXBeans(GarbageCollectorMXBean.class);
        for (int round = 0; round < 2; round++) {
            for (var bean : beans) ((NotificationEmitter) bean).addNotificationListener(listener, null, null);
            System.gc();
            long first = heard.take().getGcInfo().getId();
            System.gc();
            var info = heard.take();
            GcInfo details = info.getGcInfo();
            System.out.println(info.getGcAction() + " " + (details.getId() > first) + " " + (details.getEndTime() >= details.getStartTime()));
            System.out.println((used(details.getMemoryUsageAfterGc()) > 0) + " " + details.containsKey("GcThreadCount"));
            for (var bean : beans) {
                if (bean.getName().equals(info.getGcName())) System.out.println(bean.getLastGcInfo().getId() >= details.getId());
                ((NotificationEmitter) bean).removeNotificationListener(listener);
            }
        }
    }
}
