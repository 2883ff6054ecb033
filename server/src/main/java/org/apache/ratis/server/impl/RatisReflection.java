package org.apache.ratis.server.impl;

import com.google.common.base.Throwables;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Objects;
import org.apache.ratis.server.leader.LeaderState.StepDownReason;
import org.jspecify.annotations.NullMarked;

/**
 * The private fields of Ratis, and one method, that Lockstep reaches by reflection. All are looked
 * up when the class loads.
 */
@NullMarked
enum RatisReflection {
  ROLE(RaftServerImpl.class, "role"),
  JMX_ADAPTER(RaftServerImpl.class, "jmxAdapter"),
  LIFE_CYCLE(RaftServerImpl.class, "lifeCycle"),
  LOG(ServerState.class, "log"),
  STORAGE(ServerState.class, "raftStorage"),
  UPDATER(ServerState.class, "stateMachineUpdater"),
  LEADER_STATE(RoleInfo.class, "leaderState"),
  STARTUP_ENTRY(LeaderStateImpl.class, "startupLogEntry"),
  UPDATE_COMMIT_EVENT(LeaderStateImpl.class, "updateCommitEvent"),
  CHECK_STAGING_EVENT(LeaderStateImpl.class, "checkStagingEvent");

  private static final Method STEP_DOWN = lookUpStepDown();

  @SuppressWarnings("ImmutableEnumChecker") // It is not changed once it is accessible.
  private final Field field;

  RatisReflection(Class<?> owner, String name) {
    try {
      field = owner.getDeclaredField(name);
      field.setAccessible(true);
    } catch (NoSuchFieldException e) {
      throw new LinkageError(owner.getName(), e);
    }
  }

  <T> T get(Object owner, Class<T> type) {
    try {
      return type.cast(Objects.requireNonNull(field.get(owner)));
    } catch (IllegalAccessException e) {
      throw new LinkageError(name(), e);
    }
  }

  void set(Object owner, Object value) {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException e) {
      throw new LinkageError(name(), e);
    }
  }

  static void stepDown(LeaderStateImpl leader, long term, StepDownReason reason) {
    try {
      STEP_DOWN.invoke(leader, term, reason);
    } catch (InvocationTargetException e) {
      Throwables.throwIfUnchecked(e.getTargetException());
      throw new IllegalStateException(e.getTargetException());
    } catch (IllegalAccessException e) {
      throw new LinkageError(STEP_DOWN.getName(), e);
    }
  }

  private static Method lookUpStepDown() {
    try {
      Method method =
          LeaderStateImpl.class.getDeclaredMethod("stepDown", long.class, StepDownReason.class);
      method.setAccessible(true);
      return method;
    } catch (NoSuchMethodException e) {
      throw new LinkageError(LeaderStateImpl.class.getName(), e);
    }
  }
}
