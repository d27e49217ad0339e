package dev.glovebox.egress.dial;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import dev.glovebox.egress.http.Address;
import dev.glovebox.egress.http.Login;
import dev.glovebox.egress.http.Splice;
import dev.glovebox.egress.http.StreamPair;
import dev.glovebox.egress.http.Traffic;
import dev.glovebox.egress.tls.CertificateAuthority;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.decision.Judge;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.cert.X509Certificate;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;

class UpstreamTest extends Rig {
    @Test
    void reachesAPrivateUpstreamWithACertificateForEitherName() throws Exception {
        CertificateAuthority own = CertificateAuthority.open(home.resolve("own.pem"), Clock.systemUTC());
        Path ca = write("own.crt", "\uFEFF" + pem(own).replace("\n", "\r\n"));
        for (String name : List.of("model.test", "127.0.0.1")) {
            Mock model = mock(name, own.contextFor(name));
            allow("{host: model.test, upstream: 'https://127.0.0.1:%d', ca: '%s'}".formatted(model.port(), ca));

            assertThat(https("model.test").get("/").body()).isEqualTo("ok");
            assertThat(model.seen.getFirst().headers().get("Host")).isEqualTo("model.test");
        }
        assertThatThrownBy(() -> egress.check(rules("{host: a.test, ca: '%s'}".formatted(home.resolve("none.crt")))))
                .hasMessageContainingAll("none.crt", "no such file");
    }

    @Test
    void sendsRequestsBelowABaseAddressUnderItsOwnName() throws Exception {
        CertificateAuthority own = CertificateAuthority.open(home.resolve("own.pem"), Clock.systemUTC());
        Path ca = write("own.crt", pem(own));
        Mock gateway = mock("127.0.0.1", own.contextFor("127.0.0.1"));
        allow("{host: model.test, upstream: 'https://127.0.0.1:%d/team%%20a/**', ca: '%s'}"
                .formatted(gateway.port(), ca));

        assertThat(https("model.test").get("/v1/../../models?a=b").body()).isEqualTo("ok");
        assertThat(gateway.seen.getFirst().line()).contains(" /team%20a/models?a=b");
        assertThat(gateway.seen.getFirst().headers().get("Host")).isEqualTo("127.0.0.1:" + gateway.port());
    }

    @Test
    void triesTheNextAddressAndSaysWhyNoneWorks() throws Exception {
        names.put("a.test", List.of("11.0.0.9", A));
        allow("{host: a.test}", "{host: gone.test}");

        assertThat(https("a.test").get("/").body()).isEqualTo("ok");
        assertThat(https("gone.test").get("/").body()).contains("cannot resolve");
    }

    @Test
    void dialsNoDeniedAddressAndKeepsNoConnectionToOne() throws Exception {
        names.put("a.test", List.of("11.0.0.9", A));
        open(inheriting("{deny: [11.0.0.9]}"));
        Client client = https("a.test");
        assertThat(client.get("/").body()).isEqualTo("ok");
        assertThat(dialled).containsExactly(A + ":443");

        gate.setPolicies(inheriting("{deny: [0.0.0.0/0], except: [b.test, c.test]}"));
        var _ = catchThrowable(() -> client.get("/again")); // It is refused or cut, by how far the last reply had come.
        assertThat(https("a.test").get("/").body()).contains("denies under `addresses`");
        assertThat(https("b.test").get("/").body()).isEqualTo("ok");
        assertThat(https("c.test").get("/").status()).isEqualTo(403);
        assertThat(a.seen).hasSize(1);
    }

    private static Judge inheriting(String addresses) {
        Policy own = Policy.parse("inherit: true\naddresses: " + addresses);
        return new Judge(Policy.parse("egress: [{host: a.test}, {host: b.test}]"), Policy.parse(own.text()), false);
    }

    @Test
    void goesThroughTheCompanyProxyButForTheHostsThatAreExcluded() throws Exception {
        Mock proxy = mock("10.0.0.8:3128", null);
        proxy.script = (seen, peer) -> {
            if (!seen.line().startsWith("CONNECT")) {
                Mock.reply(peer, "", "forwarded");
                return;
            }
            Mock.write(peer, "HTTP/1.1 200 Established\r\n\r\n");
            Splice.run(peer, StreamPair.of(new Socket(InetAddress.getLoopbackAddress(), a.port())), new Traffic());
        };
        environment.putAll(Map.of(
                "HTTPS_PROXY",
                "http://me:p%40ss@10.0.0.8:3128",
                "http_proxy",
                "10.0.0.8:3128",
                "NO_PROXY",
                "localhost, .b.test"));
        names.remove("a.test");
        names.put("inside.test", List.of("10.0.0.1"));
        allow("{host: a.test}", "{host: b.test}", "{host: inside.test}");

        assertThat(https("a.test").get("/").body()).isEqualTo("ok");
        assertThat(http("a.test").get("/plain").body()).isEqualTo("forwarded");
        assertThat(https("b.test").get("/").body()).isEqualTo("ok");
        assertThat(https("inside.test").get("/").status()).isEqualTo(403);

        assertThat(proxy.lines()).containsExactly("CONNECT a.test:443", "GET http://a.test/plain");
        assertThat(proxy.seen.getFirst().headers().get("Proxy-Authorization"))
                .isEqualTo(Login.basic("me", "p@ss").header());
        assertThat(a.seen.getFirst().headers().names()).containsExactly("Host");
    }

    @Test
    void readsExclusionsByDomainPortAndRange() {
        String list = "Example.com,*.corp.test:8443 10.0.0.0/8,::1";

        assertThat(List.of(
                        "https://example.com",
                        "http://x.example.com",
                        "https://x.corp.test:8443",
                        "http://10.2.3.4",
                        "http://[::1]"))
                .allMatch(url -> CompanyProxy.excludes(list, Address.parse(url).orElseThrow()));
        assertThat(List.of("https://badexample.com", "https://x.corp.test", "http://11.0.0.1"))
                .noneMatch(url -> CompanyProxy.excludes(list, Address.parse(url).orElseThrow()));
    }

    @Test
    void keepsOnePrivateAuthorityWhoseCertificatesStrictClientsAccept() throws Exception {
        allow("{host: a.test}");
        SSLSocket tls = secure(connect("a.test", 443), "a.test", true);
        X509Certificate leaf = (X509Certificate) tls.getSession().getPeerCertificates()[0];
        Path file = home.resolve("egress/authority.pem");

        assertThat(leaf.getExtensionValue("2.5.29.35"))
                .as("authority key identifier")
                .isNotNull();
        assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
        assertThat(Client.text(gate.guestFiles().get("/run/glovebox/bundle.pem")))
                .isEqualTo(pem(CertificateAuthority.open(file, Clock.systemUTC())));
        assertThatThrownBy(() -> CertificateAuthority.open(write("cut.pem", "cut"), Clock.systemUTC()))
                .hasMessageContainingAll("cut.pem", "remove it");
    }
}
