import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/** Confusion counts by step of time, which any thread may write, and their page for /metrics. */
final class Counts {
  /** A cell is 4 * model version + 2 * label + prediction, with room for 32 model versions. */
  static final int CELLS = 128;

  private static final String[] CELL_NAMES = {
    "true_negatives", "false_positives", "false_negatives", "true_positives"
  };
  private static final Map<String, Integer> WINDOWS_S = Map.of("5m", 300, "1h", 3600, "24h", 86400);
  private static final long STARTED_AT_S = System.currentTimeMillis() / 1000;

  final LongAdder events = new LongAdder();
  final LongAdder pending = new LongAdder();
  // Each thread has its own steps, so that two cores never write to one cache line.
  private final List<Map<Long, AtomicLongArray>> allSteps = new CopyOnWriteArrayList<>();
  private final ThreadLocal<Map<Long, AtomicLongArray>> ownSteps = ThreadLocal.withInitial(() -> {
    Map<Long, AtomicLongArray> steps = new ConcurrentHashMap<>();
    allSteps.add(steps);
    return steps;
  });
  private final Map<String, Map<String, Integer>> firstCells = new ConcurrentHashMap<>();
  private int usedCells;

  /** The second at which a time's step starts. As in streameval, a window has sixty steps. */
  static long stepOf(long timeMs) {
    long timeS = timeMs / 1000;
    long ageS = STARTED_AT_S - timeS;
    return timeS - timeS % (ageS > 3600 ? 1440 : ageS > 300 ? 60 : 5);
  }

  int cell(String model, String version, int label, int prediction) {
    Integer first = firstCells.getOrDefault(model, Map.of()).get(version);
    return (first != null ? first : register(model, version)) + 2 * label + prediction;
  }

  AtomicLongArray cellsAt(long step) {
    return ownSteps.get().computeIfAbsent(step, unused -> new AtomicLongArray(CELLS));
  }

  String page() {
    // The total is read before the counts, so that they hold at least this many events.
    var page = new StringBuilder("\nstreameval_events_total " + events.sum() + "\n");
    page.append("streameval_pending_predictions " + pending.sum() + "\n");
    WINDOWS_S.forEach((window, lengthS) -> appendWindow(page, window, lengthS));
    return page.toString();
  }

  private synchronized int register(String model, String version) {
    return firstCells
        .computeIfAbsent(model, unused -> new ConcurrentHashMap<>())
        .computeIfAbsent(version, unused -> (usedCells += 4) - 4);
  }

  private void appendWindow(StringBuilder page, String window, int lengthS) {
    long oldestStep = System.currentTimeMillis() / 1000 - lengthS;
    long[] sums = new long[CELLS];
    allSteps.forEach(steps -> steps.forEach((step, cells) -> {
      for (int cell = 0; step >= oldestStep && cell < CELLS; cell++) {
        sums[cell] += cells.get(cell);
      }
    }));
    firstCells.forEach((model, versions) -> versions.forEach((version, first) -> {
      String labels = "{model=\"" + model + "\",version=\"" + version + "\",window=\"" + window + "\"} ";
      for (int cell = 0; cell < 4; cell++) {
        page.append("streameval_" + CELL_NAMES[cell] + labels + sums[first + cell] + "\n");
      }
    }));
  }
}
