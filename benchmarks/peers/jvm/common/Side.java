/** One side of a join as a long, the least that can wait: its step, its kind and its part of the cell. */
final class Side {
  private static final long IS_LABEL = Counts.CELLS;
  private static final int STEP_SHIFT = 8;

  static long ofPrediction(long timeMs, int cell) {
    return Counts.stepOf(timeMs) << STEP_SHIFT | cell;
  }

  static long ofLabel(long timeMs, int label) {
    return Counts.stepOf(timeMs) << STEP_SHIFT | IS_LABEL | 2 * label;
  }

  /** A pair counts at the time of its later side. */
  static long step(long one, long other) {
    return Math.max(one, other) >> STEP_SHIFT;
  }

  static int cell(long one, long other) {
    return (int) ((one | other) % Counts.CELLS);
  }

  static boolean isLabel(long side) {
    return (side & IS_LABEL) != 0;
  }
}
