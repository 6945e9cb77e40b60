
/** None is orange, which is the winner's. All show on both light and dark. */
const PALETTE = ["#3f83e8", "#18a57a", "#b45fd6", "#c9a40a", "#e0568c", "#22b2d1", "#8a94a6"];

function legendEntry(text, status, ink = "") {
  const entry = html("span", { class: `status ${status}` }, text);
  entry.style.setProperty("--ink", ink);
  return entry;
}

/** Where a mix wins, the row that the charts stress is only the best of its parts. */
function statusText(run, status) {
  return status === "winner" && run.has_mix ? "best setting" : status;
}

function statusLegend(run, statuses) {
  const texts = { pruned: "pruned (×)", failed: "failed (×)" };
  return ["winner", "done", "pruned", "unfinished", "failed"]
    .filter((status) => statuses.includes(status))
    .map((status) => legendEntry(texts[status] ?? statusText(run, status), status));
}

function stoppedEarly(status) {
  return status === "pruned" || status === "failed";
}

/** A colour for each value of a setting, and a legend. Many values get a ramp in their order. */
function colouring(run, key) {
  const values = distinct(run.rows.map((row) => row.settings[key]));
  const isRamp = values.length > PALETTE.length;
  const inkAt = (i) => (isRamp ? `hsl(${290 - (190 * i) / values.length} 62% 50%)` : PALETTE[i]);
  const inks = new Map(values.map((value, i) => [value, inkAt(i)]));
  const samples = [0, 1, 2, 3, 4].map((i) => values[Math.round((i * (values.length - 1)) / 4)]);
  return {
    inkOf: (row) => inks.get(row.settings[key]) ?? "var(--rule)",
    legend: (isRamp ? samples : values).map((v) => legendEntry(settingText(v), "", inks.get(v))),
  };
}

function curveMark(chart, run, curve, metric, isSparse) {
  const row = run.rows[curve.row];
  const isWinner = row.status === "winner";
  const scores = curve.scores[metric];
  const points = [];
  const symbols = [];
  let path = "";
  const last = scores.findLastIndex((score) => score !== null);
  scores.forEach((score, i) => {
    if (score === null) return;
    const epoch = curve.epochs[i];
    const point = { x: chart.x(epoch), ...chart.place(score), epoch, score };
    const starts = (scores[i - 1] ?? null) === null;
    const isAlone = starts && (scores[i + 1] ?? null) === null;
    const leaves = point.beyond && !points.at(-1)?.beyond;
    const isBest = isWinner && epoch === curve.best;
    points.push(point);
    path += `${starts ? "M" : "L"}${point.x.toFixed(1)} ${point.y.toFixed(1)}`;
    if (!(isSparse || isAlone || leaves || isBest || i === last)) return;
    const radius = isBest ? 5.5 : isWinner || isAlone ? 3.5 : 2.2;
    symbols.push(chart.symbol(point, radius, i === last && stoppedEarly(curve.status)));
  });
  const line = svg("path", { class: "line", d: path });
  return {
    row: curve.row,
    node: svg("g", { class: `mark ${isWinner ? "winner" : curve.status}` }, line, ...symbols),
    points,
    describe: ({ epoch, score }) => [
      `Trial ${curve.name} (${curve.status}), epoch ${epoch}`,
      [[run.metrics[metric], numberText(score, 4)], ...settingPairs(run, row)],
    ],
  };
}

function drawCurves(figure, metric, { run, curves, inkOf, showsAll, links }) {
  const caption = figure.firstChild;
  while (caption.nextSibling) caption.nextSibling.remove();
  const scoresOf = (curve) => curve.scores[metric].filter((score) => score !== null);
  const shown = curves.filter((curve) => scoresOf(curve).length > 0);
  if (shown.length === 0) {
    figure.append(html("p", { class: "note" }, "No epoch has a number for this."));
    return;
  }
  const epochs = shown.flatMap((curve) => curve.epochs);
  const chart = new Chart({
    label: `${run.metrics[metric]} by epoch`,
    width: figure.clientWidth,
    height: 280,
    across: linearScale(extent(epochs), 0.025, 1),
    up: scoreScale(shown.map(scoresOf), showsAll),
  });
  if (run.metrics[metric] === run.metric) chart.drawBaseline(run.baseline);
  const isSparse = epochs.length <= 100;
  const marks = shown.map((curve) => curveMark(chart, run, curve, metric, isSparse));
  for (const { row, node } of inkOf ? marks : []) {
    if (run.rows[row].status !== "winner") node.style.setProperty("--ink", inkOf(run.rows[row]));
  }
  chart.addMarks(marks, links);
  links.views.set(figure, chart);
  caption.lastChild.textContent = chart.up.isLog ? " by epoch, log scale" : " by epoch";
  figure.append(chart.node);
  if (chart.hasOutliers) figure.append(outlierNote());
}

/** The ranking metric, and beside it the training loss or else any other. */
function firstMetrics({ metric, metrics }) {
  const first = Math.max(metrics.indexOf(metric), 0);
  const second = [metrics.indexOf("train_loss"), 0, 1].find((i) => i !== first && i in metrics);
  return second === undefined ? [first] : [first, second];
}

/** `key` is the setting that colours them at first, if one does. */
function setUpCurves(run, all, links, key) {
  const section = document.getElementById("curves");
  if (run.metrics.length === 0) {
    section.append(html("p", { class: "note" }, "There are no epochs to show."));
    return;
  }
  const limits = [Infinity, 10, 100].filter((most, i) => i === 0 || most <= all.at(-1).row);
  const limit = menu("Show", limits.map((most, i) => (i === 0 ? "all" : `the best ${most}`)));
  const colour = menu("Colour by", ["status", ...run.keys], run.keys.indexOf(key) + 1);
  const [outliers, outlierLabel] = outlierSwitch();
  const legend = html("div", { class: "legend" });
  const controls = [outlierLabel, legend];
  if (run.keys.length > 0) controls.unshift(html("label", {}, "Colour by ", colour));
  if (limits.length > 1) controls.unshift(html("label", {}, "Show ", limit));
  const menus = firstMetrics(run).map((metric) => menu("Metric", run.metrics, metric));
  const figures = menus.map((node) => html("figure", {}, html("figcaption", {}, node, html("i"))));
  section.append(html("div", { class: "controls" }, ...controls));
  section.append(html("div", { class: "charts" }, ...figures));

  keepDrawn(section, () => {
    const curves = all.filter((curve) => curve.row < limits[limit.selectedIndex]);
    const winners = run.rows.map((row) => row.status).filter((status) => status === "winner");
    const inks = colour.selectedIndex > 0 ? colouring(run, colour.selectedIndex - 1) : undefined;
    const others = curves.filter((curve) => run.rows[curve.row].status !== "winner");
    const entries = inks?.legend ?? statusLegend(run, others.map((curve) => curve.status));
    legend.replaceChildren(...statusLegend(run, winners), ...entries);
    const options = { run, curves, links, inkOf: inks?.inkOf, showsAll: outliers.checked };
    figures.forEach((figure, i) => drawCurves(figure, menus[i].selectedIndex, options));
  });
}
