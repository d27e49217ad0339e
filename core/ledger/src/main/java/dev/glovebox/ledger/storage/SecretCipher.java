package dev.glovebox.ledger.storage;

import com.google.common.primitives.Bytes;
import dev.glovebox.api.support.Errors;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Seals a value as a nonce and AES-256-GCM, bound to its name so that rows cannot be swapped. */
public final class SecretCipher {
    private static final int NONCE = 12;

    private final SecretKeySpec key;

    public SecretCipher(byte[] key) {
        this.key = new SecretKeySpec(key, "AES");
    }

    public byte[] seal(String name, String value) {
        byte[] nonce = PrivateFiles.random(NONCE);
        try {
            return Bytes.concat(
                    nonce, cipher(Cipher.ENCRYPT_MODE, name, nonce).doFinal(value.getBytes(StandardCharsets.UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("This JVM cannot use AES-GCM", e);
        }
    }

    public String open(String name, byte[] sealed) {
        try {
            Cipher cipher = cipher(Cipher.DECRYPT_MODE, name, sealed);
            return new String(cipher.doFinal(sealed, NONCE, sealed.length - NONCE), StandardCharsets.UTF_8);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw Errors.internal(
                    e,
                    "The secret %s cannot be decrypted. Set it again with 'glovebox secret set %1$s'.".formatted(name));
        }
    }

    private Cipher cipher(int mode, String name, byte[] startsWithNonce) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, key, new GCMParameterSpec(128, startsWithNonce, 0, NONCE));
        cipher.updateAAD(name.getBytes(StandardCharsets.UTF_8));
        return cipher;
    }
}
