// flags: --add-exports java.base/sun.security.tools.keytool=ALL-UNNAMED --add-exports java.base/sun.security.x509=ALL-UNNAMED
import com.sun.net.httpserver.*;
import java.net.*;
import java.net.http.*;
import java.security.*;
import java.security.cert.Certificate;
import javax.net.ssl.*;

/** Both HTTP clients against a TLS server on the loopback interface. */
public class Https {
    /** Trusts and presents one fresh certificate. Only keytool's internals can make one. */
    static SSLContext selfSigned() throws Exception {
        Class<?> type = Class.forName("sun.security.tools.keytool.CertAndKeyGen"), name = Class.forName("sun.security.x509.X500Name");
        Object maker = type.getConstructor(String.class, String.class).newInstance("EC", "SHA256withECDSA");
        type.getMethod("generate", int.class).invoke(maker, 256);
        Object certificate = type.getMethod("getSelfCertificate", name, long.class).invoke(maker, name.getConstructor(String.class).newInstance("CN=localhost"), 3600);
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setKeyEntry("key", (Key) type.getMethod("getPrivateKey").invoke(maker), new char[0], new Certificate[] {(Certificate) certificate});
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(store, new char[0]);
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        return context;
    }

    public static void main(String[] args) throws Exception {
        SSLContext context = selfSigned();
        HttpsServer server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.createContext("/echo", exchange -> {
            byte[] answer = (exchange.getRequestMethod() + " " + new String(exchange.getRequestBody().readAllBytes())).getBytes();
            exchange.sendResponseHeaders(200, answer.length);
            exchange.getResponseBody().write(answer);
            exchange.close();
        });
        server.start();
        try {
            URI uri = URI.create("https://localhost:" + server.getAddress().getPort() + "/echo");
            HttpClient client = HttpClient.newBuilder().sslContext(context).build();
            HttpRequest request = HttpRequest.newBuilder(uri).POST(HttpRequest.BodyPublishers.ofString("über")).build();
            HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
            System.out.println(response.statusCode() + " " + response.body() + " " + response.sslSession().get().getProtocol());

            HttpsURLConnection connection = (HttpsURLConnection) uri.toURL().openConnection();
            connection.setSSLSocketFactory(context.getSocketFactory());
            System.out.println(connection.getResponseCode() + " " + connection.getCipherSuite() + " " + new String(connection.getInputStream().readAllBytes()));
        } finally {
            server.stop(0);
        }
    }
}
