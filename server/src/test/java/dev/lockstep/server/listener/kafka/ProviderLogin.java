package dev.lockstep.server.listener.kafka;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerTokenCallback;

/** Has Kafka's client ask for its bearer token at each sign-in, so that none is ever stale. */
public final class ProviderLogin implements AuthenticateCallbackHandler {

  /** Kafka makes the handler itself, and gives it only text. */
  private static final Cache<String, Supplier<String>> SOURCES = CacheBuilder.newBuilder().build();

  private Supplier<String> source = () -> "";

  static Map<String, Object> with(Map<String, Object> ssl, Supplier<String> source) {
    String name = UUID.randomUUID().toString();
    SOURCES.put(name, source);
    var settings = new HashMap<>(ssl);
    settings.put("security.protocol", "SASL_SSL");
    settings.put("sasl.mechanism", "OAUTHBEARER");
    settings.put("sasl.login.callback.handler.class", ProviderLogin.class);
    settings.put(
        "sasl.jaas.config",
        "%s required source=\"%s\";".formatted(OAuthBearerLoginModule.class.getName(), name));
    return settings;
  }

  @Override
  public void configure(
      Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {
    source =
        Objects.requireNonNull(
            SOURCES.asMap().remove(String.valueOf(jaas.get(0).getOptions().get("source"))));
  }

  @Override
  public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
    for (Callback callback : callbacks) {
      if (!(callback instanceof OAuthBearerTokenCallback wanted)) {
        throw new UnsupportedCallbackException(callback);
      }
      wanted.token(new Fresh(source, System.currentTimeMillis()));
    }
  }

  @Override
  public void close() {}

  private record Fresh(Supplier<String> source, Long startTimeMs) implements OAuthBearerToken {
    @Override
    public String value() {
      return source.get();
    }

    @Override
    public Set<String> scope() {
      return Set.of();
    }

    @Override
    public long lifetimeMs() {
      return startTimeMs + Duration.ofHours(1).toMillis();
    }

    @Override
    public String principalName() {
      return "test";
    }
  }
}
