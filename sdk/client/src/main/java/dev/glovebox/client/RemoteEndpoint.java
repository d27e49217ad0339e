package dev.glovebox.client;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.UnknownHostException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** A daemon at a URL. Without TLS the URL must lead to loopback, since the key would travel in the clear. */
final class RemoteEndpoint implements Endpoint {
    private final URI url;
    private final String key;
    private final @Nullable SSLSocketFactory tls;

    RemoteEndpoint(String url, String key, @Nullable Path ca) {
        this.url = parse(url.strip());
        this.key = key;
        this.tls = this.url.getScheme().equalsIgnoreCase("https") ? trusting(ca) : null;
    }

    @Override
    public Socket connect() {
        int port = url.getPort() >= 0 ? url.getPort() : tls == null ? 80 : 443;
        try {
            InetAddress address = InetAddress.getByName(url.getHost());
            if (tls == null && !address.isLoopbackAddress()) {
                throw Errors.invalid(
                        "%s would carry the key in the clear. Use https:// for a daemon on another machine.", url);
            }
            var socket = new Socket(java.net.Proxy.NO_PROXY);
            try {
                socket.connect(new InetSocketAddress(address, port), (int) CONNECT_TIMEOUT.toMillis());
                return tls == null ? socket : shakeHands(tls, socket, port);
            } catch (IOException e) {
                socket.close();
                throw e;
            }
        } catch (SSLHandshakeException e) {
            throw unreachable("Check the host name, and name the daemon's CA in GLOVEBOX_CA_FILE.", e);
        } catch (UnknownHostException e) {
            throw unreachable("Check the host name.", e);
        } catch (IOException e) {
            throw unreachable("Check the URL, and that the daemon runs.", e);
        }
    }

    private Socket shakeHands(SSLSocketFactory factory, Socket plain, int port) throws IOException {
        var socket = (SSLSocket) factory.createSocket(plain, url.getHost(), port, true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        socket.setSSLParameters(parameters);
        socket.setSoTimeout((int) CONNECT_TIMEOUT.toMillis());
        socket.startHandshake();
        socket.setSoTimeout(0);
        return socket;
    }

    @Override
    public String key() {
        return key;
    }

    @Override
    public String url() {
        return url.getScheme() + "://" + authority() + prefix();
    }

    @Override
    public String authority() {
        return url.getRawAuthority();
    }

    @Override
    public String prefix() {
        String path = url.getRawPath();
        return path.endsWith("/") ? path.substring(0, path.length() - 1) : path;
    }

    private GloveboxException unreachable(String advice, IOException e) {
        return new GloveboxException(
                ErrorCode.DAEMON_UNREACHABLE, "Cannot reach %s (%s). %s".formatted(url, e.getMessage(), advice), e);
    }

    private static URI parse(String text) {
        try {
            var url = new URI(text);
            boolean web = "http".equalsIgnoreCase(url.getScheme()) || "https".equalsIgnoreCase(url.getScheme());
            if (web && url.getHost() != null && url.getUserInfo() == null && url.getPort() <= 65535) {
                return url;
            }
        } catch (URISyntaxException e) {
            // Refused below, like any other text that is no daemon's URL.
        }
        throw Errors.invalid(
                "'%s' is not a daemon's URL. Write one such as https://sandboxes.example.com:8443.",
                SafeText.line(text));
    }

    private static SSLSocketFactory trusting(@Nullable Path ca) {
        if (ca == null) {
            return (SSLSocketFactory) SSLSocketFactory.getDefault();
        }
        try (InputStream pem = Files.newInputStream(ca)) {
            KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            for (Certificate root : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                roots.setCertificateEntry("root" + roots.size(), root);
            }
            var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(roots);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context.getSocketFactory();
        } catch (IOException | GeneralSecurityException e) {
            throw Errors.invalid(
                    e, "Cannot read certificates in PEM form from %s: %s".formatted(ca, FileErrors.describe(e)));
        }
    }
}
