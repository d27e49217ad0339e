package dev.glovebox.egress.tls;

import com.google.common.base.Suppliers;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.egress.HostConfig;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The certificates that the proxy trusts upstream: the host's own store, or the one file that a rule names. */
public final class TrustStores {
    private static final Logger LOG = LoggerFactory.getLogger(TrustStores.class);
    private static final List<String> SYSTEM_BUNDLES = List.of(
            "/etc/ssl/certs/ca-certificates.crt",
            "/etc/pki/tls/certs/ca-bundle.crt",
            "/etc/ssl/ca-bundle.pem",
            "/etc/ssl/cert.pem");

    private record Loaded(FileTime modified, SSLContext context) {}

    private final Supplier<List<X509Certificate>> systemRoots;
    private final Supplier<SSLContext> system;
    private final Map<Path, Loaded> named = new ConcurrentHashMap<>();

    public TrustStores(HostConfig host) {
        systemRoots = Suppliers.memoize(() -> readSystem(host));
        system = Suppliers.memoize(() -> context(systemRoots.get()));
    }

    public List<X509Certificate> systemRoots() {
        return systemRoots.get();
    }

    public SSLContext context(@Nullable Path ca) {
        if (ca == null) {
            return system.get();
        }
        try {
            FileTime modified = Files.getLastModifiedTime(ca);
            Loaded loaded = named.get(ca);
            if (loaded == null || !loaded.modified().equals(modified)) {
                loaded = new Loaded(modified, context(read(ca)));
                named.put(ca, loaded);
            }
            return loaded.context();
        } catch (IOException | CertificateException e) {
            throw new GloveboxException(
                    ErrorCode.INVALID_POLICY,
                    "Cannot read certificates from '%s' on the daemon's host: %s. Name a PEM file by its absolute path."
                            .formatted(
                                    SafeText.line(ca.toString()),
                                    e instanceof NoSuchFileException ? "there is no such file" : e.getMessage()),
                    e);
        }
    }

    private static List<X509Certificate> readSystem(HostConfig host) {
        List<Path> files = new ArrayList<>();
        SYSTEM_BUNDLES.stream()
                .map(host::system)
                .filter(Files::isReadable)
                .findFirst()
                .ifPresent(files::add);
        host.path("SSL_CERT_FILE").ifPresent(files::add);
        Set<X509Certificate> roots = new LinkedHashSet<>();
        try {
            for (String folder : host.variable("SSL_CERT_DIR").stream()
                    .flatMap(Pattern.compile(":")::splitAsStream)
                    .toList()) {
                files.addAll(HostConfig.glob(Path.of(folder), "*.[0-9]"));
            }
        } catch (IOException e) {
            LOG.warn("Cannot list SSL_CERT_DIR: {}", e.toString());
        }
        for (Path file : files) {
            try {
                roots.addAll(read(file));
            } catch (IOException | CertificateException e) {
                LOG.warn("Cannot read certificates from {}: {}", file, e.toString());
            }
        }
        return List.copyOf(roots);
    }

    private static List<X509Certificate> read(Path file) throws IOException, CertificateException {
        byte[] pem = Files.readString(file).replace("\uFEFF", "").getBytes(StandardCharsets.UTF_8);
        List<X509Certificate> certificates =
                CertificateFactory.getInstance("X.509").generateCertificates(new ByteArrayInputStream(pem)).stream()
                        .map(X509Certificate.class::cast)
                        .toList();
        if (certificates.isEmpty()) {
            throw new CertificateException("it holds none");
        }
        return certificates;
    }

    /** A system with no store of its own gets the JDK's. */
    private static SSLContext context(List<X509Certificate> roots) {
        try {
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(roots.isEmpty() ? null : store("PKCS12", roots));
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            context.getClientSessionContext().setSessionCacheSize(256);
            return context;
        } catch (IOException | GeneralSecurityException e) {
            throw new IllegalStateException("Cannot set up TLS", e);
        }
    }

    public static KeyStore store(String type, List<X509Certificate> certificates)
            throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance(type);
        store.load(null, null);
        for (X509Certificate certificate : certificates) {
            store.setCertificateEntry("ca" + store.size(), certificate);
        }
        return store;
    }
}
