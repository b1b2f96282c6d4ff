/** Returns the value at `position`, and fills in the gradient there. */
export type Objective = (position: Float64Array, gradient: Float64Array) => number;

interface Point {
  position: Float64Array;
  gradient: Float64Array;
  value: number;
}

/** A past move, and how the gradient changed over it. */
interface Step {
  move: Float64Array;
  change: Float64Array;
  curvature: number;
}

const REMEMBERED_STEPS = 8;
const MOST_STEPS = 300;
const TOLERANCE = 1e-7;
const SUFFICIENT_DECREASE = 1e-4;

/** The minimum of a smooth convex function, by L-BFGS from zero. Nothing in it is random. */
export function minimize(objective: Objective, dimensions: number): Float64Array {
  const evaluate = (position: Float64Array): Point => {
    const gradient = new Float64Array(dimensions);
    return { position, gradient, value: objective(position, gradient) };
  };
  let point = evaluate(new Float64Array(dimensions));
  let steps: Step[] = [];
  for (let count = 0; count < MOST_STEPS; count++) {
    const next = searchLine(evaluate, point, ascent(point.gradient, steps));
    if (point.value - next.value <= TOLERANCE * Math.max(1, next.value)) return next.position;
    const move = addTo(next.position.slice(), -1, point.position);
    const change = addTo(next.gradient.slice(), -1, point.gradient);
    const curvature = dot(move, change);
    if (curvature > 0) steps = [{ move, change, curvature }, ...steps].slice(0, REMEMBERED_STEPS);
    point = next;
  }
  return point.position;
}

/** The gradient times the inverse Hessian that the steps, newest first, imply. */
function ascent(gradient: Float64Array, steps: Step[]): Float64Array {
  const direction = gradient.slice();
  const shares = steps.map(({ move, change, curvature }) => {
    const share = dot(move, direction) / curvature;
    addTo(direction, -share, change);
    return share;
  });
  const [newest] = steps;
  if (newest) addTo(direction, newest.curvature / dot(newest.change, newest.change) - 1, direction);
  for (const [at, { move, change, curvature }] of [...steps.entries()].reverse()) {
    addTo(direction, shares[at]! - dot(change, direction) / curvature, move);
  }
  return direction;
}

function searchLine(evaluate: (at: Float64Array) => Point, from: Point, up: Float64Array): Point {
  const slope = dot(from.gradient, up);
  for (let length = 1; length > 1e-12; length /= 2) {
    const next = evaluate(addTo(from.position.slice(), -length, up));
    if (next.value <= from.value - SUFFICIENT_DECREASE * length * slope) return next;
  }
  return from;
}

function dot(a: Float64Array, b: Float64Array): number {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += a[at]! * b[at]!;
  return total;
}

function addTo(target: Float64Array, factor: number, other: Float64Array): Float64Array {
  for (let at = 0; at < target.length; at++) target[at]! += factor * other[at]!;
  return target;
}
