package dev.lockstep.server.broker.console;

import com.google.common.base.Splitter;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.lockstep.internal.console.SignInAnswer;
import dev.lockstep.internal.console.SignInCall;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.security.Caller;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * The tokens with which browsers have signed in. A browser keeps only a ticket, which is of no use
 * once it has signed out. The token stays in the memory of the node that issued the ticket, and the
 * other nodes ask that one, so a load balancer may send a browser anywhere.
 */
public final class SignIns {
  public static final Duration LIFETIME = Duration.ofHours(12);

  /** Beyond it a caller's oldest ends, so one caller cannot sign others out. */
  private static final int MAX_PER_CALLER = 32;

  private static final int MAX_IN_ALL = 4096;
  private static final int SECRET_BYTES = 32;

  /** A node that takes longer has its browsers sign in again, so it must allow for a busy one. */
  private static final Duration TIMEOUT = Duration.ofSeconds(8);

  private static final SecureRandom RANDOM = new SecureRandom();

  private record SignIn(String secret, String caller, String token, long atNanos, Instant end) {}

  private final Cluster cluster;
  private final PeerRpc rpc;
  private final Cache<String, SignIn> bySecret =
      CacheBuilder.newBuilder().maximumSize(MAX_IN_ALL).expireAfterWrite(LIFETIME).build();

  SignIns(Cluster cluster, PeerRpc rpc) {
    this.cluster = cluster;
    this.rpc = rpc;
    rpc.serve(
        Frame.BodyCase.SIGN_IN,
        call -> CompletableFuture.completedFuture(answer(call.getSignIn())));
  }

  /** Tickets of two clusters on one host must be kept apart. */
  public String clusterId() {
    return cluster.metadataCache().clusterId();
  }

  /** Returns a ticket for the token that the caller has proved to have. */
  public synchronized String begin(Caller caller, String token) {
    bySecret.asMap().values().stream()
        .filter(signIn -> signIn.caller().equals(caller.name()))
        .sorted(Comparator.comparingLong(SignIn::atNanos).reversed())
        .skip(MAX_PER_CALLER - 1)
        .forEach(oldest -> bySecret.invalidate(oldest.secret()));
    var random = new byte[SECRET_BYTES];
    RANDOM.nextBytes(random);
    String secret = HexFormat.of().formatHex(random);
    bySecret.put(
        secret,
        new SignIn(secret, caller.name(), token, System.nanoTime(), Instant.now().plus(LIFETIME)));
    return secret + "." + MemberIds.nameOf(cluster.routing().self());
  }

  /** Empty if the sign-in has ended, or its node does not answer. The token may have ended too. */
  public Optional<String> tokenOf(String ticket) {
    return ask(ticket, /* end= */ false).map(SignInAnswer::getToken);
  }

  /** Returns the name of the caller, unless the sign-in had ended already. */
  public Optional<String> end(String ticket) {
    return ask(ticket, /* end= */ true).map(SignInAnswer::getCaller);
  }

  private Optional<SignInAnswer> ask(String ticket, boolean end) {
    List<String> parts = Splitter.on('.').limit(2).splitToList(ticket);
    List<String> issuers =
        cluster.metadata().members().keySet().stream()
            .filter(member -> MemberIds.nameOf(member).equals(parts.get(parts.size() - 1)))
            .toList();
    var call =
        Frame.newBuilder().setSignIn(SignInCall.newBuilder().setSecret(parts.get(0)).setEnd(end));
    return rpc
        .askAll(issuers, call, TIMEOUT, Frame::getSignInAnswer)
        .successful()
        .join()
        .values()
        .stream()
        .filter(answer -> !answer.getToken().isEmpty())
        .findAny();
  }

  private Frame.Builder answer(SignInCall call) {
    String secret = call.getSecret();
    SignIn signIn = call.getEnd() ? bySecret.asMap().remove(secret) : bySecret.getIfPresent(secret);
    SignInAnswer.Builder answer = SignInAnswer.newBuilder();
    // The cache's clock stands still while the machine is suspended.
    if (signIn != null && Instant.now().isBefore(signIn.end())) {
      answer.setCaller(signIn.caller()).setToken(signIn.token());
    }
    return Frame.newBuilder().setSignInAnswer(answer);
  }
}
