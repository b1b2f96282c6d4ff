import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.avro.util.Utf8;

/** A closed episode, summed up and priced. It knows the terms of the two presets. */
final class Reward {
  record Named(Utf8 name, double value) {}

  private static final Utf8 ACCEPTED = new Utf8("accepted"), REJECTED = new Utf8("rejected");
  private static final Utf8 INVALID = new Utf8("invalid"), DECLINED = new Utf8("declined");
  private static final Utf8 SUPERSEDED = new Utf8("superseded"), PRIVATE = new Utf8("private");
  private static final Utf8 MIXED = new Utf8("mixed_checkpoints"), LOST = new Utf8("lost_call");
  private static final Utf8 FORFEIT = new Utf8("ended_on_invalid_call"), FLOOR = new Utf8("floor");
  private static final Comparator<Wire.Signal> BY_TIME = Comparator.comparingLong(s -> s.head().at());
  private static final Comparator<Wire.Inference> BY_SEQUENCE =
      Comparator.<Wire.Inference>comparingInt(i -> i.sequence() == null ? 0 : i.sequence())
          .thenComparingLong(i -> i.head().at());

  final Wire.Definition definition;
  final List<Wire.Inference> inferences;
  final Map<Utf8, Utf8> attributes = new LinkedHashMap<>();
  final List<Named> terms = new ArrayList<>(), measures = new ArrayList<>();
  Double persistence, editSize, dissatisfied, latencyMs;
  int edits, calls, invalidCalls, declinedCalls;
  long completionLength;
  boolean endedOnInvalidCall;
  Utf8 suggestion;
  double total;
  private boolean isPrivate;

  Reward(Wire.Definition definition, List<Wire.Inference> inferences, List<Wire.Signal> signals) {
    this.definition = definition;
    this.inferences = inferences;
    inferences.sort(BY_SEQUENCE);
    signals.sort(BY_TIME);
    for (var inference : inferences) {
      attributes.putAll(inference.attributes());
      completionLength += inference.completionLength();
      if (inference.latencyMs() != null) {
        latencyMs = (latencyMs == null ? 0 : latencyMs) + inference.latencyMs();
      }
    }
    count(signals);
    price();
  }

  Utf8 firstGiven(Function<Wire.Inference, Utf8> field) {
    for (var inference : inferences) {
      Utf8 value = field.apply(inference);
      if (value != null) return value;
    }
    return null;
  }

  Utf8 exclusion() {
    if (isPrivate) return PRIVATE;
    if (SUPERSEDED.equals(suggestion)) return SUPERSEDED;
    Utf8 untrainable = firstGiven(Wire.Inference::untrainable);
    if (untrainable != null) return untrainable;
    int last = 0;
    for (var inference : inferences) {
      if (!inference.checkpoint().equals(inferences.get(0).checkpoint())) return MIXED;
      if (inference.sequence() == null) continue;
      if (inference.sequence() > last + 1) return LOST;
      last = inference.sequence();
    }
    return null;
  }

  private void count(List<Wire.Signal> signals) {
    Utf8 lastStep = inferences.get(inferences.size() - 1).head().id();
    var checks = new LinkedHashMap<Utf8, Wire.Signal>();
    for (var signal : signals) {
      isPrivate |= signal.isPrivate();
      switch (signal.head().kind()) {
        case TOOL_CALL -> {
          calls++;
          if (INVALID.equals(signal.outcome())) invalidCalls++;
          if (DECLINED.equals(signal.outcome())) declinedCalls++;
        }
        case EDIT -> edits++;
        case EDIT_CHECK -> checks.put(signal.refersTo(), signal);
        case FOLLOW_UP ->
            dissatisfied = Math.max(dissatisfied == null ? 0 : dissatisfied, signal.value());
        case SUGGESTION -> suggestion = signal.outcome();
        default -> {}
      }
      if (lastStep.equals(signal.refersTo())) endedOnInvalidCall = INVALID.equals(signal.outcome());
    }
    if (checks.isEmpty()) return;
    double kept = 0, size = 0;
    for (var check : checks.values()) {
      kept += check.value() * check.weight();
      size += check.weight();
    }
    persistence = kept / size;
    editSize = size;
  }

  private void price() {
    for (var term : definition.terms()) {
      Double value = measure(term);
      if (value != null) measures.add(new Named(term.name(), value));
      // Adding zero turns -0 into 0.
      double worth = term.weight() * (value == null ? term.missing() : value) + 0.0;
      terms.add(new Named(term.name(), worth));
      total += worth;
    }
    if (!endedOnInvalidCall && total >= definition.minimum()) return;
    terms.add(new Named(endedOnInvalidCall ? FORFEIT : FLOOR, definition.minimum() - total));
    total = definition.minimum();
  }

  private Double measure(Wire.Term term) {
    return switch (term.measure()) {
      case "accepted" -> suggestionWas(ACCEPTED);
      case "rejected" -> suggestionWas(REJECTED);
      case "dissatisfied" -> dissatisfied;
      case "invalid_tool_calls" -> Double.valueOf(invalidCalls);
      case "declined_tool_calls" -> Double.valueOf(declinedCalls);
      case "edit_persistence" ->
          persistence == null
              ? null
              : persistence * Math.min(1, Math.max(term.low(), editSize / term.scale()));
      default -> throw new IllegalArgumentException("unknown measure " + term.measure());
    };
  }

  private Double suggestionWas(Utf8 outcome) {
    return suggestion == null ? null : suggestion.equals(outcome) ? 1.0 : 0.0;
  }
}
