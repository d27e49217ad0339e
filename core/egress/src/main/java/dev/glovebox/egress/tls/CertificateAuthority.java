package dev.glovebox.egress.tls;

import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import dev.glovebox.egress.http.Address;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509ExtendedKeyManager;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.bouncycastle.util.io.pem.PemObject;
import org.bouncycastle.util.io.pem.PemReader;
import org.jspecify.annotations.Nullable;

/** This installation's certificate authority. Only guests trust it. */
public final class CertificateAuthority {
    /** Images link to the certificate by the hash of this name, so it is the same in every installation. */
    private static final X500Name NAME = new X500Name("CN=Glovebox CA");

    private static final Duration LIFE = Duration.ofDays(30 * 365);
    private static final Duration LEAF_LIFE = Duration.ofDays(90);
    private static final Duration LEAF_REUSE = Duration.ofDays(7);
    private static final int CACHED_HOSTS = 512;
    private static final SecureRandom RANDOM = new SecureRandom();

    private record Leaf(SSLContext context, Instant renewAt) {}

    private final X509Certificate certificate;
    private final PrivateKey key;
    private final Clock clock;
    private final Supplier<KeyPair> leafKeys = Suppliers.memoize(CertificateAuthority::newKeys);
    private final Cache<String, Leaf> leaves = CacheBuilder.newBuilder()
            .concurrencyLevel(1)
            .maximumSize(CACHED_HOSTS)
            .build();

    private CertificateAuthority(X509Certificate certificate, PrivateKey key, Clock clock) {
        this.certificate = certificate;
        this.key = key;
        this.clock = clock;
    }

    /** Reads the key and certificate from a PEM file, which is made if it is missing. */
    public static CertificateAuthority open(Path file, Clock clock) {
        try {
            if (Files.notExists(file)) {
                create(file, clock);
            }
            try (PemReader pem = new PemReader(Files.newBufferedReader(file))) {
                PemObject key = pem.readPemObject();
                PemObject certificate = pem.readPemObject();
                if (key == null || certificate == null) {
                    throw new IOException("it does not hold a key and a certificate");
                }
                return new CertificateAuthority(
                        (X509Certificate) CertificateFactory.getInstance("X.509")
                                .generateCertificate(new ByteArrayInputStream(certificate.getContent())),
                        KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(key.getContent())),
                        clock);
            }
        } catch (IOException | GeneralSecurityException | OperatorCreationException e) {
            throw Errors.internal(
                    e,
                    "Cannot use the proxy's certificate authority in %s: %s. Restore the file, or remove it and run `glovebox repair` to get a new one."
                            .formatted(file, e.getMessage()));
        }
    }

    private static void create(Path file, Clock clock)
            throws IOException, GeneralSecurityException, OperatorCreationException {
        KeyPair keys = newKeys();
        X509v3CertificateBuilder root = draft(NAME, keys.getPublic(), clock.instant(), LIFE)
                .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
                .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign | KeyUsage.cRLSign));
        byte[] signed = sign(root, keys.getPublic(), keys.getPrivate()).getEncoded();
        String text = pem("PRIVATE KEY", keys.getPrivate().getEncoded()) + pem("CERTIFICATE", signed);
        Files.createDirectories(file.toAbsolutePath().resolveSibling(""));
        DurableFiles.replace(file, text.getBytes(StandardCharsets.US_ASCII));
    }

    public static String pem(String type, byte[] der) {
        String base64 = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
        return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n".formatted(type, base64);
    }

    public X509Certificate certificate() {
        return certificate;
    }

    /** The server's end of a TLS session, with a certificate for this name or address. */
    public SSLEngine engineFor(String host) {
        SSLEngine engine = contextFor(host).createSSLEngine();
        engine.setUseClientMode(false);
        engine.setHandshakeApplicationProtocolSelector((_, offered) -> offered.contains("http/1.1") ? "http/1.1" : "");
        return engine;
    }

    public SSLContext contextFor(String host) {
        Leaf leaf = leaves.getIfPresent(host);
        if (leaf == null || clock.instant().isAfter(leaf.renewAt())) {
            leaf = mint(new GeneralName(Address.isLiteral(host) ? GeneralName.iPAddress : GeneralName.dNSName, host));
            leaves.put(host, leaf);
        }
        return leaf.context();
    }

    private Leaf mint(GeneralName host) {
        try {
            KeyPair keys = leafKeys.get();
            Instant now = clock.instant();
            X509v3CertificateBuilder leaf = draft(new X500Name("O=Glovebox"), keys.getPublic(), now, LEAF_LIFE)
                    .addExtension(Extension.basicConstraints, true, new BasicConstraints(false))
                    .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
                    .addExtension(
                            Extension.extendedKeyUsage, false, new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth))
                    .addExtension(Extension.subjectAlternativeName, false, new GeneralNames(host));
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    new KeyManager[] {new OneKey(sign(leaf, certificate.getPublicKey(), key), keys.getPrivate())},
                    new TrustManager[0],
                    RANDOM);
            context.getServerSessionContext().setSessionCacheSize(16);
            return new Leaf(context, now.plus(LEAF_REUSE));
        } catch (IOException | GeneralSecurityException | OperatorCreationException e) {
            throw new IllegalStateException("Cannot make a certificate", e);
        }
    }

    /** The certificate is valid from two days ago, for a guest whose clock is behind. */
    private static X509v3CertificateBuilder draft(X500Name subject, PublicKey key, Instant now, Duration life)
            throws IOException, GeneralSecurityException {
        return new JcaX509v3CertificateBuilder(
                        NAME,
                        new BigInteger(127, RANDOM).setBit(126),
                        Date.from(now.minus(Duration.ofDays(2))),
                        Date.from(now.plus(life)),
                        subject,
                        key)
                .addExtension(
                        Extension.subjectKeyIdentifier,
                        false,
                        new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key));
    }

    /** Strict clients, such as Python since 3.13, want the issuer's key identifier. */
    private static X509Certificate sign(X509v3CertificateBuilder draft, PublicKey issuer, PrivateKey key)
            throws IOException, GeneralSecurityException, OperatorCreationException {
        draft.addExtension(
                Extension.authorityKeyIdentifier,
                false,
                new JcaX509ExtensionUtils().createAuthorityKeyIdentifier(issuer));
        return new JcaX509CertificateConverter()
                .getCertificate(draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)));
    }

    private static KeyPair newKeys() {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(new ECGenParameterSpec("secp256r1"));
            return generator.generateKeyPair();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("This JVM has no P-256", e);
        }
    }

    /** Offers one certificate. A key store would do, but spends milliseconds on encrypting each key. */
    private static final class OneKey extends X509ExtendedKeyManager {
        private final X509Certificate leaf;
        private final PrivateKey key;

        OneKey(X509Certificate leaf, PrivateKey key) {
            this.leaf = leaf;
            this.key = key;
        }

        @Override
        public @Nullable String chooseEngineServerAlias(String type, Principal[] issuers, SSLEngine engine) {
            return type.equals("EC") ? "leaf" : null;
        }

        @Override
        public X509Certificate[] getCertificateChain(String alias) {
            return new X509Certificate[] {leaf};
        }

        @Override
        public PrivateKey getPrivateKey(String alias) {
            return key;
        }

        @Override
        public String[] getServerAliases(String type, Principal[] issuers) {
            return new String[] {"leaf"};
        }

        @Override
        public @Nullable String chooseServerAlias(String type, Principal[] issuers, Socket socket) {
            return type.equals("EC") ? "leaf" : null;
        }

        @Override
        public String[] getClientAliases(String type, Principal[] issuers) {
            return new String[0];
        }

        @Override
        public @Nullable String chooseClientAlias(String[] types, Principal[] issuers, Socket socket) {
            return null;
        }
    }
}
