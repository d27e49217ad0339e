package dev.glovebox.egress.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Sizes;
import dev.glovebox.egress.Client;
import dev.glovebox.egress.Mock;
import dev.glovebox.egress.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class StreamingTest extends Rig {
    private static final String OPEN = "{host: a.test, approve: never}";
    private static final String CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";

    @Test
    void keepsOneConnectionToTheServerAndReplacesItWhenItCloses() throws Exception {
        allow(OPEN);
        Client client = https("a.test");
        for (int i = 0; i < 20; i++) {
            assertThat(client.post("/" + i, "x".repeat(i * 5000)).body()).isEqualTo("ok");
        }
        assertThat(a.connections).hasValue(1);
        assertThat(a.seen.getLast().body()).hasSize(95_000);

        a.script = (_, peer) -> {
            Mock.write(peer, "HTTP/1.0 200 OK\r\n\r\nuntil the end");
            peer.close();
        };
        assertThat(List.of(client.get("/").body(), client.get("/").body())).containsOnly("until the end");
        assertThat(trail()).hasSize(22);
    }

    @Test
    void carriesRepliesWithoutABodyAndSkipsInterimOnes() throws Exception {
        allow(OPEN);
        a.script = (seen, peer) -> Mock.write(
                peer,
                switch (seen.line()) {
                    case "HEAD /" -> "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n";
                    case "GET /same" -> "HTTP/1.1 304 Not Modified\r\n\r\n";
                    default -> "HTTP/1.1 103 Early Hints\r\n\r\n" + CHUNKED + Mock.chunk("late") + "0\r\n\r\n";
                });
        Client client = https("a.test");
        client.send("HEAD /", "");

        assertThat(client.reader.response(true).orElseThrow().headers().get("Content-Length"))
                .isEqualTo("99");
        assertThat(client.get("/same").status()).isEqualTo(304);
        assertThat(client.get("/", "Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AA")
                        .body())
                .isEqualTo("late");
        assertThat(a.seen.getLast().headers().names()).containsExactly("Host");
        client.write("GET / HTTP/1.0\r\n\r\n");
        assertThat(client.rest()).endsWith("\r\n\r\nlate");
    }

    @Test
    void passesEachEventOnAsItComesAndLetsGoWhenTheGuestLeaves() throws Exception {
        allow("{host: a.test, secret: {name: KEY, header: X-Key}}");
        CountDownLatch firstSeen = new CountDownLatch(1);
        a.script = (_, peer) -> {
            Mock.write(peer, CHUNKED + Mock.chunk("data: 1\n\n"));
            firstSeen.await();
            while (true) {
                Mock.write(peer, Mock.chunk("data: 2\n\n"));
            }
        };
        Client client = https("a.test");
        client.send("GET /events", "");
        client.head();

        assertThat(Client.text(client.reader.body().readNBytes(9))).isEqualTo("data: 1\n\n");
        firstSeen.countDown();
        assertThat(Client.text(client.reader.body().readNBytes(9))).isEqualTo("data: 2\n\n");
        client.close();
        eventually(() -> a.open.get() == 0 && gate.connections() == 0);
    }

    @Test
    void readsFromTheServerNoFasterThanTheGuestDoes() throws Exception {
        allow(OPEN);
        long size = 256 * Sizes.MIB;
        AtomicLong written = new AtomicLong();
        plainA.script = (_, peer) -> {
            Mock.write(peer, "HTTP/1.1 200 OK\r\nContent-Length: " + size + "\r\n\r\n");
            for (byte[] block = new byte[1 << 16]; written.get() < size; written.addAndGet(block.length)) {
                peer.output().write(block);
            }
        };
        Client client = http("a.test");
        client.send("GET /large", "");
        client.head();

        AtomicLong before = new AtomicLong(-1);
        eventually(() -> before.getAndSet(written.get()) == written.get());
        long read = 0;
        InputStream body = client.reader.body();
        byte[] buffer = new byte[1 << 16];
        long mostAhead = 0;
        for (int count = 0; count >= 0; count = body.read(buffer)) {
            read += count;
            mostAhead = Math.max(mostAhead, written.get() - read);
        }

        assertThat(read).isEqualTo(size);
        assertThat(mostAhead).as("only the kernel's socket buffers").isLessThan(size / 2);
    }

    @Test
    void showsACutBodyAsCutInBothDirections() throws Exception {
        allow(OPEN);
        a.script = (_, peer) -> {
            Mock.write(peer, CHUNKED + Mock.chunk("half"));
            peer.close();
        };
        assertThatThrownBy(() -> https("a.test").get("/")).isInstanceOf(IOException.class);

        Client client = http("a.test");
        client.send("POST /cut", "", "Transfer-Encoding: chunked");
        client.write(Mock.chunk("half"));
        eventually(() -> plainA.connections.get() == 1);
        client.close();
        eventually(() -> plainA.open.get() == 0);
        assertThat(plainA.seen).isEmpty();
    }

    @Test
    void neverSendsARequestTwice() throws Exception {
        allow(OPEN);
        Client client = https("a.test");
        client.get("/warm");
        a.script = (_, peer) -> peer.close();

        assertThatThrownBy(() -> client.post("/reused", "x")).isInstanceOf(IOException.class);
        assertThat(https("a.test").post("/fresh", "x").status()).isEqualTo(502);
        assertThat(a.lines()).containsExactly("GET /warm", "POST /reused", "POST /fresh");
    }

    @Test
    void refusesAnUploadInAWayThatItsSenderCanRead() throws Exception {
        allow("{host: a.test, methods: [GET]}");

        assertThat(https("a.test").post("/", "x".repeat(8 << 20)).status()).isEqualTo(403);
        Client waiting = https("a.test");
        waiting.send("POST /", "", "Expect: 100-continue", "Content-Length: 5");
        assertThat(waiting.answer().status()).isEqualTo(403);
    }

    @Test
    void holdsAWebSocketAsAWriteAndThenCarriesIt() throws Exception {
        allow("{host: a.test, secret: {name: KEY, header: X-Key}}");
        a.script = (_, peer) -> {
            Mock.write(
                    peer,
                    "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: x\r\n\r\n"
                            + CANARY);
            peer.input().transferTo(peer.output());
        };
        Client client = https("a.test");
        client.send(
                "GET /ws",
                "",
                "Connection: Upgrade",
                "Upgrade: websocket",
                "Sec-WebSocket-Key: k",
                "Sec-WebSocket-Extensions: permessage-deflate");
        approve(pending());

        assertThat(client.head().headers().get("Sec-WebSocket-Accept")).isEqualTo("x");
        client.write("can");
        assertThat(Client.text(client.reader.rest().readNBytes(CANARY.length() + 3)))
                .isEqualTo("*".repeat(CANARY.length()) + "can");
        assertThat(a.seen.getFirst().headers().get("Sec-WebSocket-Extensions")).isNull();
        assertThat(https("a.test").get("/unasked").status()).isEqualTo(502);
    }

    @Test
    void tunnelsBytesUnreadAndKeepsAHalfClose() throws Exception {
        mock(A + ":7", null).echo = true;
        allow("{host: a.test, port: 7, tunnel: true}", "{host: b.test, port: 443, tunnel: true}");
        Client client = new Client(connect("a.test", 7), "");
        client.write("\0any bytes");
        client.socket.shutdownOutput();

        assertThat(client.rest()).isEqualTo("\0any bytes");
        assertThat(https("b.test").get("/the-servers-own-certificate").body()).isEqualTo("ok");
        assertThat(trail()).containsExactly("allow a.test:7", "allow b.test:443");
    }
}
