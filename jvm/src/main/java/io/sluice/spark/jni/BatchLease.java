package io.sluice.spark.jni;

import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * The threads that may be reading a scan's current batch.
 *
 * <p>Spark feeds scripts and Python from threads of their own, and ends a task without waiting for
 * them. So a thread joins the lease before it first reads a vector, and a batch that another thread
 * has joined outlives its scan. It is freed when a later scan opens or closes, once those threads
 * have ended or the vectors have been collected.
 */
public final class BatchLease {
  /** By address. The vectors keep their lease reachable. */
  private static final Map<Long, WeakReference<BatchLease>> orphans = new HashMap<>();

  private final Set<Thread> readers = new HashSet<>();
  private boolean hasEnded;

  /** For a new batch, which only this thread has seen. */
  public synchronized void restart() {
    readers.clear();
    readers.add(Thread.currentThread());
  }

  synchronized void join() {
    if (hasEnded) {
      throw new IllegalStateException("A batch was read after its scan was closed.");
    }
    readers.add(Thread.currentThread());
  }

  /** Takes the last batch of a scan that this thread is closing, or 0 if it has none. */
  public void release(long batch) throws NativeFailure {
    synchronized (this) {
      readers.remove(Thread.currentThread());
      hasEnded |= batch == 0;
    }
    synchronized (orphans) {
      if (batch != 0) {
        orphans.put(batch, new WeakReference<>(this));
      }
      freeOrphans();
    }
  }

  /** Frees those that no thread can read any more, and returns how many are left. */
  public static int freeOrphans() throws NativeFailure {
    synchronized (orphans) {
      for (Long batch : orphans.keySet().toArray(new Long[0])) {
        BatchLease lease = orphans.get(batch).get();
        if (lease == null || lease.endIfUnread()) {
          orphans.remove(batch);
          Native.freeBatch(batch);
        }
      }
      return orphans.size();
    }
  }

  private synchronized boolean endIfUnread() {
    hasEnded = readers.stream().noneMatch(Thread::isAlive);
    return hasEnded;
  }
}
