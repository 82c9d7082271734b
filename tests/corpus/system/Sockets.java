import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Sockets of every kind on the loopback interface, and how closing and interrupts end their waits. */
public class Sockets {
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(LOOPBACK, 0);

    static void show(Callable<Object> action) {
        try {
            System.out.println(action.call());
        } catch (Exception e) {
            System.out.println(e);
        }
    }

    static ByteBuffer bytes(String text) {
        return ByteBuffer.wrap(text.getBytes());
    }

    static String read(ReadableByteChannel channel) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(100);
        return new String(buffer.array(), 0, channel.read(buffer));
    }

    /** Ends a wait once its thread is inside a native of the library. Without `toClose`, it interrupts. */
    static void whileWaiting(Callable<Object> wait, String inside, Closeable toClose) throws Exception {
        Thread waiter = new Thread(() -> show(wait));
        waiter.start();
        while (!Arrays.stream(waiter.getStackTrace()).limit(1).anyMatch(frame -> frame.isNativeMethod() && frame.getMethodName().equals(inside))) Thread.sleep(5);
        if (toClose == null) waiter.interrupt();
        else toClose.close();
        waiter.join();
    }

    static void streams() throws Exception {
        ServerSocket server = new ServerSocket(0, 5, LOOPBACK);
        show(() -> new ServerSocket(server.getLocalPort(), 5, LOOPBACK));
        Socket client = new Socket(LOOPBACK, server.getLocalPort()), served = server.accept();
        show(() -> served.getRemoteSocketAddress().equals(client.getLocalSocketAddress()) + " " + served.getInetAddress());
        client.setTcpNoDelay(true);
        client.setSendBufferSize(20_000);
        client.setOption(jdk.net.ExtendedSocketOptions.TCP_KEEPIDLE, 77);
        show(() -> List.of(client.getTcpNoDelay(), client.getSendBufferSize(), client.getSoLinger(), client.getOption(jdk.net.ExtendedSocketOptions.TCP_KEEPIDLE)));
        served.setSoTimeout(30);
        show(() -> served.getInputStream().read());
        served.setSoTimeout(0);
        new Thread(new FutureTask<>(() -> {
            client.getOutputStream().write(new byte[1 << 20]);
            client.shutdownOutput();
            return null;
        })).start();
        show(() -> served.getInputStream().readAllBytes().length);
        whileWaiting(() -> client.getInputStream().read(), "read0", client);

        Socket abrupt = new Socket(LOOPBACK, server.getLocalPort()), left = server.accept();
        abrupt.setSoLinger(true, 0);
        abrupt.close();
        show(() -> left.getInputStream().read());
        whileWaiting(server::accept, "accept", server);
        try (Socket deaf = new Socket()) {
            deaf.bind(ANY_PORT);
            show(() -> new Socket(LOOPBACK, deaf.getLocalPort()));
        }
    }

    static void selecting() throws Exception {
        try (Selector selector = Selector.open(); ServerSocketChannel server = ServerSocketChannel.open().bind(ANY_PORT); SocketChannel client = SocketChannel.open()) {
            SelectionKey accepting = server.configureBlocking(false).register(selector, SelectionKey.OP_ACCEPT);
            show(() -> selector.select(20) + " " + server.accept() + " " + selector.wakeup().select());
            client.configureBlocking(false);
            client.connect(server.getLocalAddress());
            show(() -> selector.select() + " " + accepting.isAcceptable());
            SocketChannel served = server.accept();
            while (!client.finishConnect()) Thread.sleep(1);
            selector.selectedKeys().clear();
            SelectionKey reading = client.register(selector, SelectionKey.OP_READ);
            served.write(new ByteBuffer[] {bytes("sel"), bytes("ected")});
            show(() -> selector.select() + " " + reading.isReadable() + " " + read(client) + " " + client.read(ByteBuffer.allocate(1)));
            whileWaiting(() -> selector.select() + " " + Thread.interrupted(), "wait", null);
            whileWaiting(() -> read(served), "read0", null);
        }
        try (var server = AsynchronousServerSocketChannel.open().bind(ANY_PORT); var client = AsynchronousSocketChannel.open()) {
            Future<AsynchronousSocketChannel> served = server.accept();
            client.connect(server.getLocalAddress()).get();
            Future<Integer> count = served.get().read(ByteBuffer.allocate(10));
            show(() -> client.write(bytes("later")).get() + " " + count.get());
        }
    }

    static void datagrams() throws Exception {
        try (DatagramChannel one = DatagramChannel.open().bind(ANY_PORT); DatagramSocket other = new DatagramSocket(ANY_PORT)) {
            DatagramPacket packet = new DatagramPacket(new byte[4], 4);
            one.send(bytes("truncated"), other.getLocalSocketAddress());
            other.receive(packet);
            show(() -> new String(packet.getData()) + " " + packet.getSocketAddress().equals(one.getLocalAddress()));
            one.connect(other.getLocalSocketAddress());
            other.send(packet);
            show(() -> read(one) + " " + one.disconnect().isConnected() + " " + one.getOption(StandardSocketOptions.IP_MULTICAST_TTL));
            whileWaiting(() -> one.receive(ByteBuffer.allocate(1)), "receive0", one);
        }
    }

    static void unixDomain() throws Exception {
        Path path = Files.createTempDirectory("corpus").resolve("socket");
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(path));
                SocketChannel client = SocketChannel.open(server.getLocalAddress()); SocketChannel served = server.accept()) {
            client.write(bytes("local"));
            show(() -> read(served) + " [" + served.getRemoteAddress() + "] " + served.getLocalAddress().toString().equals(path.toString()));
            show(() -> served.getOption(jdk.net.ExtendedSocketOptions.SO_PEERCRED).user().equals(Files.getOwner(path)));
        }
        Files.delete(path);
        Files.delete(path.getParent());
    }

    public static void main(String[] args) throws Exception {
        NetworkInterface local = NetworkInterface.getByInetAddress(LOOPBACK);
        show(() -> List.of(local, local.isLoopback(), local.isUp(), local.getMTU(), local.getInterfaceAddresses()) + " " + local.getHardwareAddress());
        show(() -> local.equals(NetworkInterface.getByIndex(local.getIndex())) + " " + NetworkInterface.networkInterfaces().anyMatch(local::equals));
        show(() -> NetworkInterface.getByName("absent") + " " + InetAddress.getByName("localhost"));
        streams();
        selecting();
        datagrams();
        unixDomain();
    }
}
