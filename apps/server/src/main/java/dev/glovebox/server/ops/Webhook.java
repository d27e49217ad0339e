package dev.glovebox.server.ops;

import dev.glovebox.api.Approval;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Rights;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.ledger.Settings;
import dev.glovebox.ledger.Subscription;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Announces new approvals at the operator's URL. Delivery is best effort: the inbox holds them in any case. */
public final class Webhook implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Webhook.class);
    private static final String SETTING = "webhook";
    private static final int TRIES = 3;
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    /** Holds nothing that a guest chose, since that text would leave the host before anyone had approved it. */
    record Notice(
            String event,
            String text,
            String approval,
            Approval.Kind kind,
            @Nullable String sandbox,
            String key,
            @Nullable Instant expiresAt) {
        static Notice of(Approval approval) {
            String text = "Glovebox: the key %s waits for approval. See it with: glovebox approvals %s"
                    .formatted(approval.key(), approval.id());
            return new Notice(
                    "approval.pending",
                    text,
                    approval.id(),
                    approval.kind(),
                    approval.sandbox(),
                    approval.key(),
                    approval.expiresAt());
        }
    }

    private final Settings settings;
    private final BlockingQueue<Notice> unsent = new LinkedBlockingQueue<>(1024);
    private final Subscription subscription;
    private final Thread sender = Thread.ofVirtual().name("webhook").unstarted(this::sendAll);

    public Webhook(Ledger ledger) {
        this.settings = ledger.settings();
        this.subscription = ledger.approvals().listen(approval -> {
            if (approval.state() == Approval.State.PENDING && !unsent.offer(Notice.of(approval))) {
                LOG.warn("The webhook is too slow, so the approval {} is not announced", approval.id());
            }
        });
        sender.start();
    }

    public void declare(Routes routes) {
        routes.get("/webhook", Access.OPERATOR, "Read where new approvals are announced")
                .returns(
                        Rights.Webhook.class,
                        _ -> new Rights.Webhook(settings.get(SETTING).orElse(null)));
        routes.put("/webhook", Access.OPERATOR, "Set where new approvals are announced")
                .body(Rights.Webhook.class)
                .returnsNothing(call -> {
                    String url = call.body(Rights.Webhook.class).url();
                    settings.set(call.caller(), SETTING, url == null ? null : checked(url.strip()));
                });
    }

    private static String checked(String url) {
        try {
            if (HttpRequest.newBuilder(URI.create(url)).build().uri().getRawUserInfo() == null) {
                return url;
            }
        } catch (IllegalArgumentException _) {
            // The URL is refused below.
        }
        throw Errors.invalid("A webhook is an http or https URL, with no user name or password.");
    }

    private void sendAll() {
        try {
            while (true) {
                Notice notice = unsent.take();
                try {
                    Optional<String> url = settings.get(SETTING);
                    if (url.isPresent()) {
                        send(URI.create(url.get()), notice);
                    }
                } catch (RuntimeException e) {
                    LOG.warn("The approval {} is not announced", notice.approval(), e);
                }
            }
        } catch (InterruptedException _) {
            // The daemon is stopping.
        }
    }

    private static void send(URI url, Notice notice) throws InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(url)
                .timeout(PATIENCE)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofByteArray(Json.write(notice)))
                .build();
        String failure = "";
        for (int attempt = 0; attempt < TRIES; attempt++) {
            Thread.sleep(Duration.ofSeconds((long) attempt * attempt));
            HttpClient client =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
            try {
                int status = client.send(request, HttpResponse.BodyHandlers.ofInputStream())
                        .statusCode();
                if (status / 100 == 2) {
                    return;
                }
                failure = "status " + status;
            } catch (IOException e) {
                failure = e.getClass().getSimpleName();
            } finally {
                client.shutdownNow();
            }
        }
        LOG.warn("The webhook at {} did not take the approval {}: {}", url.getHost(), notice.approval(), failure);
    }

    @Override
    public void close() {
        subscription.close();
        sender.interrupt();
    }
}
