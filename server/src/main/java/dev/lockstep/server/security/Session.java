package dev.lockstep.server.security;

import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.security.audit.AuditLog;
import dev.lockstep.server.security.audit.Change;
import dev.lockstep.server.security.audit.Source;
import dev.lockstep.wire.ApiException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * On whose behalf the broker acts. A listener makes one for a call or a connection: it keeps no
 * rights, so a revocation reaches it however old it is.
 */
public record Session(Caller caller, Quota quota, Source source, AuditLog audit) {
  /** Whether another node passes the calls on, and so has counted their traffic. */
  public boolean forwarded() {
    return source.protocol() == Source.Protocol.FORWARDED;
  }

  /** For one of a connection's requests. */
  public Session forCall(String call) {
    return new Session(caller, quota, source.withCall(call), audit);
  }

  /** The work of an administrative change, which is now recorded in the audit log too. */
  public <R> Callable<CompletableFuture<R>> audited(
      Change change, Callable<CompletableFuture<R>> work) {
    return audited(change, answer -> "", work);
  }

  /** The same, with what is worth recording of its answer. */
  public <R> Callable<CompletableFuture<R>> audited(
      Change change, Function<R, String> result, Callable<CompletableFuture<R>> work) {
    boolean isNode = caller.equals(UnrestrictedCaller.NODE);
    var author = new AuditLog.Author(caller.name(), source, isNode, quota.threads());
    return () -> audit.change(author, change, work, result);
  }

  /** Records the failure of a call, or of a part of one, if the caller's rights are its cause. */
  public ApiException auditIfDenied(ApiException failure) {
    if (failure.reason() == Reason.REASON_PERMISSION_DENIED
        || failure.reason() == Reason.REASON_UNAUTHENTICATED) {
      audit.refused(caller.name(), source, failure);
    }
    return failure;
  }
}
