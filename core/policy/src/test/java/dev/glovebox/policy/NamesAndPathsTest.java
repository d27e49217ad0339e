package dev.glovebox.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.policy.request.HostName;
import dev.glovebox.policy.request.RequestTarget;
import java.net.InetAddress;
import java.net.URI;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class NamesAndPathsTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                ".",
                "a..test",
                "a.test..",
                ".a.test",
                "a.test\0.b.test",
                "a.test\r\n",
                "a%2etest",
                "u@a.test",
                "[::1]",
                "a.test:80",
                "a.test/",
                " a.test",
                "-a.test",
                "127.0.0.1",
                "2130706433",
                "0x7f.1",
                "a.0x7F",
                "017700000001",
                "b\u00fccher.test",
                "\u212a.test",
                "a\u3002test",
                "*.a.test"
            })
    void refusesANameThatCouldBeReadTwoWays(String text) {
        assertThat(HostName.tryParse(text)).isEmpty();
    }

    @Test
    void anAcceptedNameIsTheSameToAUrlParser() {
        Random random = new Random(2);
        int accepted = 0;
        for (int i = 0; i < 20_000; i++) {
            String text = Stream.generate(() -> Cases.pick(
                            random, "a", "B", "xn--a", ".", ".", "1", "-", "@", ":", "%", "\0", "/", "\u0130"))
                    .limit(1 + random.nextInt(5))
                    .collect(Collectors.joining());
            Optional<HostName> name = HostName.tryParse(text);
            if (name.isPresent()) {
                assertThat(URI.create("https://" + name.get() + "/").getAuthority())
                        .matches("[a-z0-9.-]+")
                        .isEqualToIgnoringCase(text.replaceFirst("\\.$", ""));
                accepted++;
            }
        }
        assertThat(accepted).isGreaterThan(1000);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            /a/./b/../c,         /a/c
            /../../a,            /a
            /a/%2e%2E/b,         /b
            /a/b/..,             /a/
            /%61%7e%2f%c3%a9,    /a~%2F%C3%A9
            /a//b?x=%2e&y=/../,  /a//b?x=%2e&y=/../
            /a?,                 /a?
            """)
    void normalisesAPath(String raw, String sent) {
        assertThat(RequestTarget.parse(raw)).hasToString(sent);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "*",
                "http://a.test/",
                "/a b",
                "/a#b",
                "/\u00e9",
                "/a\\b",
                "/%",
                "/%zz",
                "/a%00",
                "/a%2f..%2fb",
                "/a%5c..%5cb",
                "/a/..;/b",
                "/a/%252e%252e/b",
                "/a\r\nHost: b"
            })
    void refusesAPathThatHidesSomething(String raw) {
        assertThatThrownBy(() -> RequestTarget.parse(raw)).hasMessageContaining("is refused");
    }

    @Test
    void normalisingTwiceChangesNothing() {
        Random random = new Random(3);
        int accepted = 0;
        for (int i = 0; i < 10_000; i++) {
            String raw = Stream.generate(() ->
                            Cases.pick(random, "/", "/", ".", "..", "a", "%2e", "%2f", "%25", "%32", "e", ";", "?"))
                    .limit(random.nextInt(8))
                    .collect(Collectors.joining("", "/", ""));
            RequestTarget target;
            try {
                target = RequestTarget.parse(raw);
            } catch (GloveboxException _) {
                continue;
            }
            assertThat(RequestTarget.parse(target.toString())).isEqualTo(target);
            assertThat(target.path() + "/").doesNotContain("/../", "/./");
            accepted++;
        }
        assertThat(accepted).isGreaterThan(5000);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            PUBLIC,     1.0.0.0 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 223.255.255.255
            PUBLIC,     2600::1 64:ff9b::b00:1 2002:b00:1::
            LOOPBACK,   127.0.0.1 127.255.255.254 ::1 64:ff9b::7f00:1 2002:7f00:1::
            PRIVATE,    10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 fc00::1 fdff::1 fec0::1 64:ff9b::a00:1 64:ff9b:1::1
            LINK_LOCAL, 169.254.0.1 fe80::1 febf::1
            METADATA,   169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 64:ff9b::a9fe:a9fe
            MULTICAST,  224.0.0.1 239.255.255.255 ff02::1
            RESERVED,   0.0.0.0 0.1.2.3 255.255.255.255 198.18.0.1 192.0.0.192 203.0.113.9 :: ::a00:1 2001::1 2001:db8::1 100::1
            """)
    void classifiesAddresses(AddressClass expected, String literals) {
        assertThat(literals.split(" ", -1))
                .allSatisfy(literal -> assertThat(
                                AddressClass.of(InetAddress.ofLiteral(literal).getAddress()))
                        .isEqualTo(expected));
    }

    @Test
    void seesThroughAMappedAddress() {
        assertThat(AddressClass.of(HexFormat.of().parseHex("00000000000000000000ffff0a000001")))
                .isEqualTo(AddressClass.PRIVATE);
    }
}
