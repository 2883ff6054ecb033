package dev.lockstep.server.broker.console;

import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_GROUP;
import static dev.lockstep.api.v1.ResourceKind.RESOURCE_KIND_TOPIC;
import static dev.lockstep.api.v1.Right.RIGHT_READ;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.lockstep.internal.console.History;
import dev.lockstep.internal.console.HistoryRequest;
import dev.lockstep.internal.console.Sample;
import dev.lockstep.internal.console.Samples;
import dev.lockstep.internal.console.Traffic;
import dev.lockstep.internal.peer.Frame;
import dev.lockstep.server.broker.LatencyBuckets;
import dev.lockstep.server.cluster.Cluster;
import dev.lockstep.server.security.Permission;
import dev.lockstep.server.security.Session;
import dev.lockstep.server.transport.PeerRpc;
import dev.lockstep.statemachine.metadata.MemberIds;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;

/** The last hour, added up from what each node has recorded of it. */
public final class HistoryViews {
  private static final Duration TIMEOUT = Duration.ofSeconds(2);

  /** Each node takes a sample within this time of an interval's end. */
  private static final Duration SAMPLING_DELAY = Duration.ofSeconds(2);

  private final BlockingCalls calls;
  private final Cluster cluster;
  private final PeerRpc rpc;
  private final HistoryRecorder recorder;

  HistoryViews(BlockingCalls calls, Cluster cluster, PeerRpc rpc, HistoryRecorder recorder) {
    this.calls = calls;
    this.cluster = cluster;
    this.rpc = rpc;
    this.recorder = recorder;
    rpc.serve(
        Frame.BodyCase.HISTORY,
        call ->
            CompletableFuture.completedFuture(
                Frame.newBuilder().setHistoryAnswer(recorder.select(call.getHistory()))));
  }

  public History of(Session session, HistoryRequest request) {
    return calls.read(
        session,
        permissionFor(request),
        () -> merge(askAll(request.toBuilder().clearLatest()).join()));
  }

  private static Permission permissionFor(HistoryRequest request) {
    if (!request.getTopic().isEmpty()) {
      return Permission.toDescribe(RESOURCE_KIND_TOPIC, request.getTopic());
    }
    return request.getGroup().isEmpty()
        ? Permission.onCluster(RIGHT_READ)
        : Permission.toDescribe(RESOURCE_KIND_GROUP, request.getGroup());
  }

  CompletableFuture<Rates> rates() {
    return askAll(HistoryRequest.newBuilder().setLatest(true))
        .thenApply(
            answers ->
                new Rates(
                    answers.values().stream()
                        .flatMap(answer -> answer.getSamplesList().stream())
                        .toList()));
  }

  private CompletableFuture<Map<String, Samples>> askAll(HistoryRequest.Builder request) {
    return rpc.askAll(Frame.newBuilder().setHistory(request), TIMEOUT, Frame::getHistoryAnswer)
        .successful();
  }

  private History merge(Map<String, Samples> byMember) {
    // A wall clock that steps back makes a node repeat a slot, and the later sample counts.
    Table<Long, String, Sample> samples = HashBasedTable.create();
    byMember.forEach(
        (member, answer) ->
            answer
                .getSamplesList()
                .forEach(sample -> samples.put(sample.getSlot(), member, sample)));
    long last =
        (System.currentTimeMillis() - SAMPLING_DELAY.toMillis())
            / HistoryRecorder.INTERVAL.toMillis();
    History.Builder history = History.newBuilder();
    LongStream.rangeClosed(last - HistoryRecorder.SAMPLES + 1, last)
        .forEach(slot -> history.addPoints(pointOf(slot, samples.row(slot).values())));
    cluster.metadata().stayingMembers().stream()
        .filter(member -> !byMember.containsKey(member))
        .forEach(member -> history.addMissingNodes(MemberIds.nameOf(member)));
    return history.build();
  }

  private static History.Point.Builder pointOf(long slot, Collection<Sample> samples) {
    History.Point.Builder point =
        History.Point.newBuilder().setTimeMs(slot * HistoryRecorder.INTERVAL.toMillis());
    if (!samples.isEmpty() && samples.stream().allMatch(Sample::hasTraffic)) {
      var latencies = new LatencyBuckets();
      samples.forEach(sample -> latencies.add(sample.getTraffic().getLatenciesList()));
      latencies.quantile(0.5).ifPresent(point::setMedianMs);
      latencies.quantile(0.99).ifPresent(point::setP99Ms);
      point
          .setRecordsIn(rate(samples, Traffic::getRecordsIn))
          .setBytesIn(rate(samples, Traffic::getBytesIn))
          .setRecordsOut(rate(samples, Traffic::getRecordsOut))
          .setBytesOut(rate(samples, Traffic::getBytesOut));
    }
    if (samples.stream().anyMatch(Sample::hasLag)
        && samples.stream().noneMatch(Sample::getLacksLag)) {
      point.setLag(samples.stream().mapToDouble(Sample::getLag).sum());
    }
    return point;
  }

  private static double rate(Collection<Sample> samples, ToLongFunction<Traffic> count) {
    return samples.stream()
        .mapToDouble(sample -> Rates.perSecond(count.applyAsLong(sample.getTraffic()), sample))
        .sum();
  }

  void close() {
    recorder.close();
  }
}
