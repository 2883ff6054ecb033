package dev.lockstep.server.runtime.diagnostics;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SecretsTest {
  @ParameterizedTest
  @CsvSource({
    "got lst_0123456789abcdef_00112233445566778899aabbccddeeff., got lst_0123456789abcdef_***.",
    "token eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJhIn0.c2lnbg refused, token *** refused",
    "Authorization: Basic dXNlcjpodW50ZXIyaHVudGVyMg==, Authorization: Basic ***",
    "url = https://user:hunter2@example.com/keys, url = https://***@example.com/keys",
    "not an SSL/TLS record: 706c616e7465642d6b65793d706c616e746564, not an SSL/TLS record: ***",
    "-----BEGIN PRIVATE KEY-----MIGHAgEAMBMG, -----BEGIN PRIVATE KEY-----***",
    "n1@0123456789abcdef has joined 9b2f6c1e-8a55-4c59-9d0e-5f1c2a7b3e44, n1@0123456789abcdef has joined 9b2f6c1e-8a55-4c59-9d0e-5f1c2a7b3e44"
  })
  void credentialsAndDumpsAreHiddenAndIdsAreNot(String line, String shown) {
    assertThat(Secrets.hide(line)).isEqualTo(shown);
  }
}
