package dev.glovebox.egress.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Principal;
import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import dev.glovebox.egress.http.HttpWriter;
import dev.glovebox.policy.SecretBinding;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;

class SecretsTest extends Rig {
    private static final String RULE =
            "{host: a.test, paths: ['/v1/**'], methods: [GET, POST], secret: {name: KEY, header: Authorization, format: 'Bearer {}'}}";
    private static final String PLACEHOLDER = SecretBinding.placeholder("KEY");
    private static final String MASK = "*".repeat(CANARY.length());

    @Test
    void addsTheSecretOnlyInItsHeaderAndForItsRule() throws Exception {
        allow(RULE, "{host: a.test}", "{host: b.test}");
        String header = "Authorization: Bearer " + gate.guestEnv().get("KEY");
        Client client = https("a.test");

        client.get("/v1/bare");
        client.post("/v1/post", PLACEHOLDER, header, "X-Note: " + PLACEHOLDER);
        client.get("/other", header);
        https("b.test").get("/v1/x", header);
        assertThat(http("a.test").get("/v1/plain", header).status()).isEqualTo(403);
        allow("{host: a.test}");
        https("a.test").get("/v1/sibling", header);

        assertThat(a.seen)
                .map(seen -> seen.headers().get("Authorization"))
                .containsExactly(
                        "Bearer " + CANARY, "Bearer " + CANARY, "Bearer " + PLACEHOLDER, "Bearer " + PLACEHOLDER);
        assertThat(a.seen.get(1).body()).isEqualTo(PLACEHOLDER);
        assertThat(a.seen.get(1).headers().get("X-Note")).isEqualTo(PLACEHOLDER);
        assertThat(b.seen.toString() + records()).doesNotContain(CANARY);
        assertThat(plainA.connections).hasValue(0);
    }

    @Test
    void refusesTheGuestsOwnCredentials() throws Exception {
        allow(RULE);
        for (String own : List.of(
                "Authorization: Bearer mine",
                "X-Api-Key: mine",
                "Cookie: session=mine",
                "Private-Token: mine",
                "Cookie: a=" + PLACEHOLDER + "; b=mine",
                "Authorization: " + basic("me:mine"))) {
            assertThat(https("a.test")
                            .get("/v1/x", "Authorization: Bearer " + PLACEHOLDER, own)
                            .body())
                    .as(own)
                    .contains("of the sandbox's own");
        }
        assertThat(https("a.test").get("/v1/x?access_token=mine").status()).isEqualTo(403);

        assertThat(a.connections).hasValue(0);
        assertThat(trail()).hasSize(7).allMatch(line -> line.startsWith("deny"));
        assertThat(https("a.test")
                        .get("/v1/x", "Idempotency-Key: 1", "X-Api-Key: " + PLACEHOLDER)
                        .status())
                .isEqualTo(200);
    }

    @Test
    void putsTheSecretInsideBasicCredentialsForGit() throws Exception {
        allow("{git: 'https://a.test/app.git', secret: {name: KEY}}");
        a.script = (seen, peer) -> Mock.reply(peer, "", seen.headers().get("Authorization"));
        Client git = https("a.test");

        assertThat(git.get("/app.git/info/refs?service=git-upload-pack").body()).matches("Basic \\*+");
        git.get("/app.git/info/refs?service=git-upload-pack", "Authorization: " + basic("bot:" + PLACEHOLDER));

        assertThat(Client.text(Base64.getDecoder()
                        .decode(a.seen.getFirst().headers().get("Authorization").substring(6))))
                .endsWith(":" + CANARY);
        assertThat(a.seen.getLast().headers().get("Authorization")).isEqualTo(basic("bot:" + CANARY));
    }

    @Test
    void masksAnEchoInTheHeadAndWhereverChunksSplitIt() throws Exception {
        allow(RULE);
        String encoded = URLEncoder.encode(CANARY, StandardCharsets.UTF_8);
        a.script = (_, peer) -> {
            Mock.write(
                    peer,
                    "HTTP/1.1 200 %1$s\r\nX-Echo: %1$s\r\nSet-Cookie: session=1\r\nTransfer-Encoding: chunked\r\n\r\n"
                            .formatted(CANARY));
            for (int i = 1; i < CANARY.length(); i++) {
                Mock.write(peer, Mock.chunk("c" + CANARY.substring(0, i)) + Mock.chunk(CANARY.substring(i)));
            }
            Mock.write(peer, Mock.chunk(encoded + " canar") + "0\r\nX-Trailer: " + CANARY + "\r\n\r\n");
        };
        Client client = https("a.test");
        client.send("GET /v1/x", "", "Connection: close");

        String all = client.rest();
        assertThat(all)
                .startsWith("HTTP/1.1 200 " + MASK)
                .contains("X-Echo: " + MASK)
                .doesNotContain("91c2e5d8", "Set-Cookie");
        assertThat(https("a.test").get("/v1/x").body())
                .isEqualTo(("c" + MASK).repeat(CANARY.length() - 1) + "*".repeat(encoded.length()) + " canar");
    }

    @Test
    void masksAnEchoInGzipAndLeavesCleanCompressedBodiesAsTheyAre() throws Exception {
        allow(RULE);
        byte[] noise = new byte[3 << 20];
        new Random(1).nextBytes(noise);
        Client client = https("a.test");

        for (String padding : List.of("short", Client.text(noise))) {
            a.script = (_, peer) -> Mock.reply(peer, "Content-Encoding: gzip\r\n", gzip(padding + CANARY));
            assertThat(gunzip(client.get("/v1/x", "Accept-Encoding: br, gzip").body())
                            .equals(padding + MASK))
                    .isTrue();
        }
        String clean = gzip("clean ".repeat(1000));
        a.script = (_, peer) -> Mock.reply(peer, "Content-Encoding: gzip\r\n", clean);
        assertThat(client.get("/v1/x").body()).isEqualTo(clean);
        a.script = (_, peer) ->
                Mock.reply(peer, "Content-Type: application/x-git-upload-pack-result\r\n", Client.text(noise));
        assertThat(client.get("/v1/x").body().equals(Client.text(noise))).isTrue();
        a.script = (_, peer) -> Mock.reply(peer, "Content-Encoding: br\r\n", CANARY);
        assertThat(client.get("/v1/x").body()).contains("cannot be checked").doesNotContain(CANARY);
        assertThat(a.seen)
                .map(seen -> seen.headers().get("Accept-Encoding"))
                .containsExactly("gzip", "gzip", "identity", "identity", "identity");
    }

    @Test
    void doesNotHoldBackACompressedStream() throws Exception {
        allow(RULE);
        a.script = (_, peer) -> {
            Mock.write(peer, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n");
            OutputStream gzip = new GZIPOutputStream(HttpWriter.body(peer.output(), true), true);
            HttpWriter.send(gzip, HttpWriter.ascii(CANARY + "\n"));
        };
        Client client = https("a.test");
        client.send("GET /v1/watch", "", "Accept-Encoding: gzip");
        client.head();

        assertThat(Client.text(new GZIPInputStream(client.reader.body()).readNBytes(MASK.length() + 1)))
                .isEqualTo(MASK + "\n");
    }

    @Test
    void saysWhichSecretIsMissing() throws Exception {
        allow(RULE);
        ledger.secrets().remove(Principal.OPERATOR, "KEY");

        assertThatThrownBy(() -> egress.check(rules(RULE))).hasMessageContaining("glovebox secret set KEY");
        assertThat(https("a.test").get("/v1/x").body()).contains("glovebox secret set KEY");
        assertThat(a.connections).hasValue(0);
    }

    private static String basic(String pair) {
        return "Basic " + Base64.getEncoder().encodeToString(HttpWriter.ascii(pair));
    }

    /** At a level that the proxy does not use, so that a body which it packed anew would differ. */
    private static String gzip(String text) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(bytes) {
            {
                def.setLevel(Deflater.BEST_SPEED);
            }
        }) {
            out.write(HttpWriter.ascii(text));
        }
        return Client.text(bytes.toByteArray());
    }

    private static String gunzip(String text) throws IOException {
        return Client.text(new GZIPInputStream(new ByteArrayInputStream(HttpWriter.ascii(text))).readAllBytes());
    }
}
