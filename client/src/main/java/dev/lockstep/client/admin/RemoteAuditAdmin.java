package dev.lockstep.client.admin;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import dev.lockstep.api.v1.AuditGrpc;
import dev.lockstep.api.v1.ReadAuditLogRequest;
import dev.lockstep.api.v1.ReadAuditLogResponse;
import dev.lockstep.client.routing.ClusterClient;
import java.time.Instant;
import java.util.Iterator;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

record RemoteAuditAdmin(ClusterClient cluster) implements AuditAdmin {
  @Override
  public Stream<AuditEvent> changes(String node, Instant since) {
    return read(node, since, /* access= */ false);
  }

  @Override
  public Stream<AuditEvent> access(String node, Instant since) {
    return read(node, since, /* access= */ true);
  }

  private Stream<AuditEvent> read(String node, Instant since, boolean access) {
    // Without one, each page could come from another node.
    checkArgument(!node.isEmpty(), "Name a node.");
    var request =
        ReadAuditLogRequest.newBuilder()
            .setNode(node)
            .setAccess(access)
            .setSinceMs(since.toEpochMilli());
    var pages =
        new AbstractIterator<Iterator<dev.lockstep.api.v1.AuditEvent>>() {
          private boolean more = true;

          @Override
          protected @Nullable Iterator<dev.lockstep.api.v1.AuditEvent> computeNext() {
            if (!more) {
              return endOfData();
            }
            ReadAuditLogResponse page =
                cluster.call(AuditGrpc.getReadAuditLogMethod(), request.build());
            request.setPageToken(page.getNextPageToken());
            more = !page.getNextPageToken().isEmpty();
            return page.getEventsList().iterator();
          }
        };
    var events = Spliterators.spliteratorUnknownSize(Iterators.concat(pages), Spliterator.ORDERED);
    return StreamSupport.stream(events, /* parallel= */ false).map(RemoteAuditAdmin::event);
  }

  private static AuditEvent event(dev.lockstep.api.v1.AuditEvent wire) {
    return new AuditEvent(
        Instant.parse(wire.getTime()),
        wire.getNode(),
        wire.getOutcome(),
        wire.getCaller(),
        wire.getSource(),
        wire.getProtocol(),
        wire.getAction(),
        wire.getRequest(),
        wire.getDetail(),
        Math.max(1, wire.getCount()));
  }
}
