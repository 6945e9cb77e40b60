
// A scale has `share`, which places a value from 0 to 1 along its axis, and `ticks`, each a value
// with its text.

function extent(numbers) {
  let [low, high] = [Infinity, -Infinity];
  for (const number of numbers) [low, high] = [Math.min(low, number), Math.max(high, number)];
  return [low, high];
}

function ticksAt(values, digits = 10) {
  return values.map((value) => ({ value, text: numberText(value, digits) }));
}

/** About five round numbers, at least `leastStep` apart. */
function roundNumbers(low, high, leastStep = 0) {
  const rough = Math.max(high / 6 - low / 6, leastStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough * 0.999);
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: Math.min(count, 10) }, (_, i) => (first + i) * step);
}

function linearScale([low, high], margin, leastStep = 0) {
  if (high - low <= Math.abs(high) * 1e-9) {
    const room = leastStep / 2 || Math.abs(high) / 20 || 1;
    [low, high] = [low - room, high + room];
  }
  const room = (high - low) * margin;
  return {
    share: (value) => (value - low + room) / (high - low + 2 * room),
    ticks: ticksAt(roundNumbers(low - room, high + room, leastStep)),
  };
}

function logScale([low, high], margin) {
  const powers = [Math.log10(low), Math.log10(high)];
  const linear = linearScale(powers, margin, 1);
  const share = (value) => linear.share(Math.log10(value));
  let values = linear.ticks.map((tick) => 10 ** tick.value);
  if (values.length < 3) {
    const first = 10 ** Math.floor(powers[0]);
    values = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].map((factor) => factor * first);
    values = values.filter((value) => share(value) >= 0 && share(value) <= 1);
  }
  return { share, ticks: ticksAt(values), isLog: true };
}

/**
 * The range of scores to show, given a list of them for each trial, best trial first. The better
 * half of the trials decides what is usual, so a few that diverge cannot flatten the others.
 */
function usualRange(lists) {
  const core = lists.slice(0, Math.ceil(lists.length / 2)).flat().sort((a, b) => a - b);
  const at = (share) => core[Math.floor(share * (core.length - 1))];
  const size = Math.abs(at(0.5)) || Math.abs(at(1)) || 1;
  const reach = 4 * (at(0.9) - at(0.1));
  // Where the better trials agree closely, half or three times their score is still no outlier.
  const [low, high] = [at(0.1) - Math.max(reach, size / 2), at(0.9) + Math.max(reach, 2 * size)];
  const near = lists.flat().filter((score) => score >= low && score <= high);
  // The best trial is shown whole, unless it began absurdly far away.
  const [least] = extent(lists[0].map(Math.abs));
  const best = lists[0].filter((score) => Math.abs(score) <= 100 * Math.max(least, size));
  return extent(near.concat(best));
}

function scoreScale(lists, showsAll) {
  const [low, high] = showsAll ? extent(lists.flat()) : usualRange(lists);
  return (low > 0 && high / low >= 100 ? logScale : linearScale)([low, high], 0.06);
}

/** For a setting's distinct numbers, in order. A log axis keeps a place at its left for zero. */
function numberScale(numbers) {
  const positive = numbers.filter((number) => number > 0);
  const [low, high] = extent(positive);
  // Uniform draws can span decades too, but do not crowd at the low end.
  const isCrowded = positive[(positive.length - 1) >> 1] < low + 0.3 * (high - low);
  let scale = linearScale(extent(numbers), 0.1, numbers.every(Number.isInteger) ? 1 : 0);
  if (numbers[0] >= 0 && high / low >= 8 && isCrowded) {
    scale = logScale([low, high], 0.1);
    if (numbers[0] === 0) {
      const { share, ticks } = scale;
      scale.share = (value) => (value === 0 ? 0.07 : 0.2 + 0.8 * share(value));
      scale.ticks = [...ticksAt([0]), ...ticks];
    }
  }
  if (numbers.length <= 6) scale.ticks = ticksAt(numbers, 6);
  return scale;
}

function categoryScale(values, labels) {
  const places = new Map(values.map((value, i) => [value, (i + 0.5) / values.length]));
  return {
    share: (value) => places.get(value),
    ticks: values.map((value, i) => ({ value, text: labels[i] })),
  };
}
