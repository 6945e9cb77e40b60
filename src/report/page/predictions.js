
// The charts of diagnostics.json. predictions.cpp writes their sections, with the tables.

function isComplete(numbers) {
  return numbers.every(Number.isFinite);
}

function percentText(share) {
  return share === null ? "–" : `${(100 * share).toFixed(1)}%`;
}

/** Gives `pane` a figure for each title. All come before any chart, since they share its width. */
function figuresIn(pane, titles) {
  pane.replaceChildren(...titles.map((title) => html("figure", {}, html("figcaption", {}, title))));
  return [...pane.children];
}

/** Adds a chart to `figure` and returns it, or adds a note if there are no `pairs` to draw. */
function chartIn(figure, pairs, { height, titles, across, up }) {
  if (pairs.length === 0) {
    figure.append(html("p", { class: "note" }, "There are no numbers for this."));
    return undefined;
  }
  const chart = new Chart({
    label: `${titles.up} against ${titles.across}`,
    width: figure.clientWidth,
    height,
    titles,
    across: linearScale(across, 0.03),
    up: linearScale(up, 0.03),
  });
  figure.append(chart.node);
  return chart;
}

function dotMark(chart, row, [across, up], radius, describe) {
  const point = { x: chart.x(across), ...chart.place(up) };
  const node = svg("g", { class: "mark done" }, chart.symbol(point, radius));
  return { row, node, points: [point], describe };
}

const CLASS_CHART_HEIGHT = 270;

/** A curve of two rates, with a dot at `pairOf` each threshold. */
function drawRates(figure, curve, { titles, thresholds, pairOf, links }) {
  const pairs = curve.filter(isComplete);
  const [across, up] = [[0, 1], [0, 1]];
  const chart = chartIn(figure, pairs, { height: CLASS_CHART_HEIGHT, titles, across, up });
  if (!chart) return undefined;
  chart.drawLine("curve", pairs);
  const marks = thresholds.flatMap((scores, row) => {
    const pair = pairOf(scores);
    if (!isComplete([scores.threshold, ...pair])) return [];
    const describe = () => [
      `Threshold ${numberText(scores.threshold, 4)}`,
      [[titles.across, percentText(pair[0])], [titles.up, percentText(pair[1])]],
    ];
    return [dotMark(chart, row, pair, 3.5, describe)];
  });
  chart.addMarks(marks, links);
  links.views.set(figure, chart);
  return chart;
}

function drawCalibration(figure, calibration) {
  const bins = calibration.filter((bin) => isComplete([bin.predicted, bin.actual]));
  const pairs = bins.map((bin) => [bin.predicted, bin.actual]);
  // A rare class has only small probabilities, which an axis up to 1 would crowd into a corner.
  const range = [0, Math.min(1.1 * extent(pairs.flat())[1], 1) || 1];
  const titles = { across: "predicted probability", up: "actual share" };
  const options = { height: CLASS_CHART_HEIGHT, titles, across: range, up: range };
  const chart = chartIn(figure, pairs, options);
  if (!chart) return;
  chart.drawDiagonal(range);
  chart.drawLine("curve", pairs);
  const marks = bins.map(({ predicted, actual, rows }, row) =>
    dotMark(chart, row, pairs[row], 3.5, () => [
      rows === 1 ? "1 row" : `${rows?.toLocaleString("en") ?? "Some"} rows`,
      [[titles.across, percentText(predicted)], [titles.up, percentText(actual)]],
    ]),
  );
  const links = new Links();
  chart.addMarks(marks, links);
  links.views.set(figure, chart);
}

/** Lights a threshold in its table and on both curves, wherever it is pointed at. */
function thresholdLinks(panel) {
  const links = new Links();
  const rows = [...panel.querySelectorAll("tbody tr")];
  rows.forEach((row, place) => {
    row.addEventListener("pointerenter", () => links.light(place));
    row.addEventListener("pointerleave", () => links.light(undefined));
  });
  const light = (lit) => rows.forEach((row, place) => row.classList.toggle("lit", place === lit));
  links.views.set(panel, { light });
  return links;
}

function drawClass(panel, entry, links) {
  const pane = panel.querySelector(".charts");
  for (const figure of pane.children) links.views.delete(figure);
  const figures = figuresIn(pane, ["ROC", "Precision and recall", "Calibration"]);
  const { thresholds } = entry;
  drawRates(figures[0], entry.roc, {
    titles: { across: "false positive rate", up: "true positive rate" },
    pairOf: ({ specificity, recall }) => [specificity === null ? null : 1 - specificity, recall],
    thresholds,
    links,
  })?.drawDiagonal([0, 1]);
  drawRates(figures[1], entry.precision_recall, {
    titles: { across: "recall", up: "precision" },
    pairOf: ({ recall, precision }) => [recall, precision],
    thresholds,
    links,
  })?.drawBaseline(entry.share, "start");
  drawCalibration(figures[2], entry.calibration);
}

/** A menu of the entries' names, which stands before `next` if there are several. */
function choiceBefore(next, label, entries) {
  const choice = menu(label, entries.map((entry) => entry.name));
  if (entries.length > 1) {
    next.before(html("div", { class: "controls" }, html("label", {}, `${label} `, choice)));
  }
  return choice;
}

function setUpClasses(classes) {
  if (classes.length === 0) return;
  const section = document.getElementById("classes");
  const panels = [...section.querySelectorAll(".class")];
  const links = panels.map(thresholdLinks);
  const choice = choiceBefore(panels[0], "Class", classes);
  keepDrawn(section, () => {
    const chosen = choice.selectedIndex;
    panels.forEach((panel, i) => (panel.hidden = i !== chosen));
    drawClass(panels[chosen], classes[chosen], links[chosen]);
  });
}

function drawTarget(pane, { name, points }) {
  const rows = points
    .filter(isComplete)
    .map(([actual, predicted]) => ({ actual, predicted, residual: actual - predicted }));
  const range = extent(rows.flatMap(({ actual, predicted }) => [actual, predicted]));
  const predictions = extent(rows.map((row) => row.predicted));
  const residuals = extent([0, ...rows.map((row) => row.residual)]);
  const links = new Links();
  const scatter = (figure, titles, across, up) => {
    const chart = chartIn(figure, rows, { height: 340, titles, across, up });
    if (!chart) return undefined;
    const marks = rows.map((row, place) => {
      const describe = () => [name, Object.entries(row).map(([k, v]) => [k, numberText(v, 5)])];
      const pair = [row[titles.across], row[titles.up]];
      return dotMark(chart, place, pair, rows.length > 200 ? 2.5 : 3.5, describe);
    });
    chart.addMarks(marks, links);
    links.views.set(figure, chart);
    return chart;
  };
  const figures = figuresIn(pane, ["Predicted against actual", "Residuals against predicted"]);
  for (const figure of figures) figure.firstChild.append(" ", html("i", {}, name));
  scatter(figures[0], { across: "actual", up: "predicted" }, range, range)?.drawDiagonal(range);
  scatter(figures[1], { across: "predicted", up: "residual" }, predictions, residuals)
    ?.drawLine("baseline", predictions.map((predicted) => [predicted, 0]));
}

function setUpTargets(targets) {
  if (targets.length === 0) return;
  const section = document.getElementById("targets");
  const pane = section.querySelector(".charts");
  const choice = choiceBefore(pane.parentElement, "Target", targets);
  keepDrawn(section, () => drawTarget(pane, targets[choice.selectedIndex]));
}
