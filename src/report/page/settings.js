
/** More points than this in each chart would make the page slow. */
const MOST_POINTS = 3000;

/** Labels that do not fit under the axis become numbers, which a list then explains. */
function settingAxis(values, width) {
  if (values.every((value) => typeof value === "number")) return { across: numberScale(values) };
  const texts = values.map(settingText);
  const room = (width - 60) / values.length - 6;
  if (texts.every((text) => text.length * LETTER_WIDTH <= room)) {
    return { across: categoryScale(values, texts) };
  }
  const labels = values.map((_, i) => `#${i + 1}`);
  const items = texts.map((text, i) => html("li", {}, html("i", {}, `${labels[i]} `), text));
  return { across: categoryScale(values, labels), list: html("ul", { tabindex: 0 }, ...items) };
}

/** How far points with the same value may stray from it, so as not to hide each other. */
function spreadOf(chart, values, count) {
  if (values.length > 12 || count === values.length) return 0;
  const gaps = values.slice(1).map((value, i) => chart.x(value) - chart.x(values[i]));
  return Math.min(...gaps.map((gap) => gap / 4), 2 + Math.sqrt(count), 18);
}

function pointMark(chart, run, place, x) {
  const row = run.rows[place];
  const point = { x, ...chart.place(row.score) };
  const node = svg("g", { class: `mark ${row.status}` });
  let text = numberText(row.score, 4);
  if (row.deviation) {
    const [low, high] = [-1, 1].map((sign) => chart.place(row.score + sign * row.deviation).y);
    node.append(svg("path", { class: "bar", d: `M${x} ${low}V${high}` }));
    text += ` ± ${numberText(row.deviation, 2)}`;
  }
  const radius = row.status === "winner" ? 6 : run.rows.length > 200 ? 2.5 : 4;
  node.append(chart.symbol(point, radius, stoppedEarly(row.status)));
  const status = statusText(run, row.status);
  const title = `${"deviation" in row ? "Trials" : "Trial"} ${row.name} (${status})`;
  const describe = () => [title, [[run.metric, text], ...settingPairs(run, row)]];
  return { row: place, node, points: [point], describe };
}

/** Joins the best-ranked score at each of a few numbers. */
function envelope(chart, values, rows, key) {
  const corners = values.map((value) => {
    const best = rows.find((row) => row.settings[key] === value);
    return `${chart.x(value)} ${chart.place(best.score).y}`;
  });
  return svg("path", { class: "envelope", d: `M${corners.join("L")}` });
}

function drawSetting(figure, key, { run, places, up, links }) {
  const shown = places.filter((place) => run.rows[place].settings[key] !== null);
  const rows = shown.map((place) => run.rows[place]);
  const values = distinct(rows.map((row) => row.settings[key]));
  const caption = html("figcaption", {}, run.keys[key]);
  figure.replaceChildren(caption);
  if (shown.length === 0) {
    figure.append(html("p", { class: "note" }, "No trial with this setting has a score."));
    return false;
  }
  const width = figure.clientWidth;
  const { across, list } = settingAxis(values, width);
  const label = `${run.metric} against ${run.keys[key]}`;
  const chart = new Chart({ label, width, height: 210, across, up });
  chart.drawBaseline(run.baseline);
  if (values.length <= 12 && values.every((value) => typeof value === "number")) {
    chart.node.append(envelope(chart, values, rows, key));
  }
  const spread = spreadOf(chart, values, shown.length);
  const seen = new Map();
  const marks = shown.map((place) => {
    const value = run.rows[place].settings[key];
    const earlier = seen.get(value) ?? 0;
    seen.set(value, earlier + 1);
    // Steps of the golden ratio spread evenly, and leave each value's best in the middle.
    const offset = 2 * ((0.5 + earlier * 0.618034) % 1) - 1;
    return pointMark(chart, run, place, chart.x(value) + spread * offset);
  });
  chart.addMarks(marks, links);
  links.views.set(figure, chart);
  if (across.isLog) caption.append(html("i", {}, " log scale"));
  figure.append(chart.node, list ?? "");
  return chart.hasOutliers;
}

/** The best half of what fits, and an even sample of the rest. */
function sampleOf(places) {
  if (places.length <= MOST_POINTS) return places;
  const half = MOST_POINTS / 2;
  const step = (places.length - half) / half;
  const rest = Array.from({ length: half }, (_, i) => places[half + Math.floor(i * step)]);
  return places.slice(0, half).concat(rest);
}

function setUpSettings(run, links) {
  const scored = [...run.rows.keys()].filter((place) => run.rows[place].score !== null);
  if (run.keys.length === 0 || scored.length === 0) return;
  const places = sampleOf(scored);
  const section = document.getElementById("settings");
  section.hidden = false;
  if (places.length < scored.length) {
    const best = (MOST_POINTS / 2).toLocaleString("en");
    const note = `These are the best ${best}, and as many from all through the rest.`;
    section.append(html("p", { class: "note" }, note));
  }
  const [outliers, outlierLabel] = outlierSwitch();
  const statuses = statusLegend(run, places.map((place) => run.rows[place].status));
  const figures = run.keys.map(() => html("figure"));
  const note = outlierNote();
  section.append(
    html("div", { class: "controls" }, outlierLabel, html("div", { class: "legend" }, ...statuses)),
    html("div", { class: "charts" }, ...figures),
    note,
  );
  const lists = places.map((place) => {
    const { score, deviation } = run.rows[place];
    return deviation ? [score - deviation, score + deviation] : [score];
  });
  keepDrawn(section, () => {
    const options = { run, places, links, up: scoreScale(lists, outliers.checked) };
    note.hidden = !figures.map((figure, key) => drawSetting(figure, key, options)).includes(true);
  });
}
