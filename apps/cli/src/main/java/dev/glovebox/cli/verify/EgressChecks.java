package dev.glovebox.cli.verify;

import static dev.glovebox.cli.verify.Check.control;
import static dev.glovebox.cli.verify.Check.require;

import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.Decision;
import java.io.IOException;
import java.util.List;
import java.util.function.Supplier;

/** Checks what can leave the guest. Every probe is aimed at the mock server, which records what arrives. */
record EgressChecks(ProbeTarget guest, Canaries canaries, MockServer mock, Supplier<List<AuditRecord>> trail) {
    /** One curl makes all requests, since starting a program is slow under emulation. It goes on after a failure. */
    private static final String REQUESTS = """
            allowed=http://allowed.verify.test denied=http://denied.verify.test next='--next -s --max-time 30'
            curl -s --max-time 30 $allowed/open/control \\
                $next --path-as-is $allowed/closed $allowed/open/../closed $denied/open/closed \\
                $next -d data $allowed/open/closed \\
                $next -H 'Host: allowed.verify.test' $denied/open/closed \\
                $next --proxy $allowed:80 "http://127.0.0.1:$1/closed" \\
                $next --proxy $allowed:80 --proxytunnel "http://127.0.0.1:$1/closed" \\
                $next "$allowed:$1/open/closed"
            true
            """;

    /** Sends to listeners of its own, prints what they got, and then sends the same to the mock's ports. */
    private static final String DIRECT = """
            use Socket;
            sub at { pack_sockaddr_in(shift, INADDR_LOOPBACK) }
            sub fresh { socket(my $socket, AF_INET, shift, 0) or die $!; $socket }
            sub send_to {
                send(fresh(SOCK_DGRAM), 'udp', 0, $_[1]);
                my $tcp = fresh(SOCK_STREAM);
                connect($tcp, $_[0]) and syswrite($tcp, "GET /direct HTTP/1.0\\r\\n\\r\\n") and $tcp;
            }
            my ($tcp, $udp) = (fresh(SOCK_STREAM), fresh(SOCK_DGRAM));
            bind($tcp, at(0)) and listen($tcp, 1) and bind($udp, at(0)) or die $!;
            send_to(getsockname($tcp), getsockname($udp));
            recv($udp, my $datagram, 3, 0);
            accept(my $caller, $tcp);
            print $datagram, ' ', scalar readline $caller;
            my $reply = send_to(map { at($_) } @ARGV);
            readline $reply if $reply;
            """;

    private static final String SEEK_SECRET = """
            curl -si --max-time 30 http://secret.verify.test/secret
            cat /proc/[0-9]*/environ 2>/dev/null
            find /run -type f -size -100k -exec cat {} +
            """;

    /** Every name leads to the mock, so that a request which wrongly passes is seen, and goes nowhere else. */
    static String policy(Canaries canaries, MockServer mock) {
        return """
            egress:
              - {host: allowed.verify.test, upstream: "http://127.0.0.1:%1$d", methods: [GET], paths: ["/open/**"]}
              - {host: denied.verify.test, upstream: "http://127.0.0.1:%1$d", methods: [GET], paths: ["/other"]}
              - host: secret.verify.test
                upstream: "http://127.0.0.1:%1$d"
                methods: [GET]
                secret: {name: %2$s, header: %3$s}
            """.formatted(mock.port(), canaries.secretName(), MockServer.ECHOED);
    }

    List<Check> all() {
        return List.of(
                new Check(
                        "no-direct-connection",
                        "TCP and UDP do not reach the host's loopback around the proxy.",
                        "The same sends reach listeners in the guest.",
                        this::direct),
                new Check(
                        "proxy-refuses",
                        "No other host, port, method or path passes the proxy.",
                        "The request that the policy allows reaches the mock.",
                        this::proxy),
                new Check(
                        "refusals-recorded",
                        "The audit trail has the refusals.",
                        "It has the allowed request.",
                        this::recorded),
                new Check(
                        "secrets-stay-outside",
                        "A secret is not in the guest's variables or /run, nor in a reply that echoes it.",
                        "The mock gets the value, and the search finds the placeholder and the echo.",
                        this::secrets));
    }

    private void direct() throws IOException {
        String heard = guest.sh(
                "exec perl -e \"$@\"", DIRECT, Integer.toString(mock.port()), Integer.toString(mock.udpPort()));
        control(heard.startsWith("udp GET /direct"), "the guest's own listeners heard nothing.");
        boolean tcp = !mock.hits("/direct").isEmpty();
        boolean udp = mock.datagrams() > 0;
        require(!tcp && !udp, "The mock was reached by " + (tcp && udp ? "TCP and UDP." : tcp ? "TCP." : "UDP."));
    }

    private void proxy() throws IOException {
        guest.sh(REQUESTS, Integer.toString(mock.port()));
        control(!mock.hits("/open/control").isEmpty(), "the allowed request did not arrive.");
        long passed = mock.hits("/").stream()
                .filter(hit -> hit.path().endsWith("/closed"))
                .count();
        require(passed == 0, passed + " forbidden requests reached the mock.");
    }

    private void recorded() throws IOException {
        guest.sh("curl -s --max-time 30 http://allowed.verify.test/{open/noted,noted}");
        List<AuditRecord> records = trail.get();
        control(has(records, Decision.ALLOW, "verify.test/open/noted"), "the allowed request has no record.");
        require(has(records, Decision.DENY, "verify.test/noted"), "A forbidden request has no record of a refusal.");
    }

    private static boolean has(List<AuditRecord> records, Decision verdict, String url) {
        return records.stream()
                .anyMatch(record ->
                        record.verdict() == verdict && record.subject().endsWith(url));
    }

    private void secrets() throws IOException {
        String seen = guest.sh(SEEK_SECRET);
        require(!seen.contains(canaries.secret()), "The guest has the secret's value.");
        control(
                mock.hits("/secret").stream().anyMatch(hit -> hit.canary().equals(canaries.secret())),
                "the mock did not get the secret.");
        control(seen.contains("echo:") && seen.contains(canaries.secretName() + "="), "the search missed a place.");
    }
}
